"""Adding weights and outside data to a benchmark, and fetching those that a route names."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from shoal.client import data
from shoal.client.benchmark import Benchmark
from shoal.client.checkout import Checkout
from shoal.client.connection import ShoalError
from shoal.client.shapes import Asset, DataFile
from shoal.client.uploading import upload
from shoal.runner.job_config import ASSET_NAME, NAME


def add(
    benchmark: Benchmark,
    file: Path,
    *,
    name: str,
    source: str,
    licence: str,
    progress: data.Progress = data.no_progress,
) -> Asset:
    # The server would say the same, but only after the upload.
    if not re.fullmatch(ASSET_NAME, name):
        detail = "An asset's name has 1 to 64 lower-case letters, digits, dots, hyphens and underscores"
        raise ShoalError(f"{detail}, and starts with a letter or a digit. {name!r} does not fit.", code="invalid")
    if not (source.strip() and licence.strip()):
        raise ShoalError("Say where the asset comes from, and under what licence.", code="invalid")
    benchmark.details()
    digest = upload(benchmark.client, file, progress)
    fields = {"name": name, "filename": file.name, "digest": digest, "source": source, "licence": licence}
    return cast(Asset, benchmark.client.post(benchmark.path("assets/"), **fields))


def fetch(benchmark: Benchmark, checkout: Checkout, names: Sequence[str], progress: data.Progress) -> dict[str, Path]:
    """These assets' files, by the paths under which a job finds them. They are kept inside .git, out of commits."""
    known = {asset["name"]: asset for asset in benchmark.assets()} if names else {}
    if missing := [name for name in names if name not in known]:
        detail = f"{NAME} names {', '.join(missing)}, and the benchmark has no such asset."
        raise ShoalError(f"{detail} Add it with `shoal asset add`.", code="no_asset")
    kept, files = checkout.git_path("shoal-assets"), {}
    for name in dict.fromkeys(names):
        asset = known[name]
        file = DataFile(name=f"{name}/{asset['filename']}", digest=asset["digest"], size=asset["size"])
        data.bring(benchmark, f"assets/{name}/", file, kept, checkout.git_path("shoal-downloads"), progress)
        (kept / file["name"]).chmod(0o444)
        files[file["name"]] = kept / file["name"]
    return files
