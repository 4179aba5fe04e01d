import re

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import change, record
from shoal.apps.assets.models import Asset
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import lock, require_open
from shoal.apps.benchmarks.uploads import own_upload
from shoal.core.errors import Conflict, Refusal
from shoal.core.limits import clean_body, clean_title
from shoal.runner.job_config import ASSET_NAME


@change()
def add_asset(
    *, actor: Account, benchmark: Benchmark, name: str, filename: str, digest: str, source: str, licence: str
) -> Asset:
    """Adding the same file under the same name again changes nothing."""
    require_open(lock(benchmark.id))
    if not re.fullmatch(ASSET_NAME, name):
        raise Refusal("An asset's name has 1 to 64 lower-case letters, digits, dots, hyphens and underscores.")
    if not filename.isprintable() or "/" in filename or filename in ("", ".", "..") or len(filename.encode()) > 200:
        raise Refusal("The file's name must be printable, have no slash, and take at most 200 bytes.")
    if not source.strip():
        raise Refusal("Say where the asset comes from.")
    upload = own_upload(actor, digest)
    if known := benchmark.assets.filter(name=name).first():
        if (known.digest, known.filename) != (digest, filename):
            raise Conflict(f"The asset {name} exists, and never changes. Choose another name.", code="name_taken")
        return known
    asset = benchmark.assets.create(
        name=name,
        filename=filename,
        digest=digest,
        size=upload.size,
        source=clean_body(source, "source"),
        licence=clean_title(licence, "licence"),
        added_by=actor,
    )
    record(
        EventType.ASSET_ADDED, asset, f"{actor.name} added the asset {name}", actor=actor, name=name, size=asset.size
    )
    return asset
