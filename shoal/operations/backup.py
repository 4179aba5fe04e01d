"""Backing up a site while it serves.

The rows come from one moment. Repositories and storage only gain content, so afterwards they still hold all that
those rows name, and just that is copied. The refs are taken from the rows too, so a later push leaves no trace.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.utils import timezone

from shoal.apps.activity.models import Event
from shoal.apps.benchmarks.models import Benchmark, repository_of
from shoal.core import durable
from shoal.core.errors import Conflict, Refusal
from shoal.files import store
from shoal.flow.upkeep import reconcile
from shoal.git import process
from shoal.operations import manifest, named, rows, site
from shoal.operations.manifest import Manifest, Table

_LOCK = "backup.lock"


def back_up(folder: Path) -> Manifest:
    """An earlier backup in the folder stays whole until this one is, and its stored files are not fetched again."""
    site.require_repositories()
    for benchmark in Benchmark.objects.all():
        reconcile(benchmark)  # A push that git accepted just before a crash belongs in the backup too.
    with _opened(folder), site.files_held(to_delete=False):
        _require_no_loss(folder)
        snapshot = Path(tempfile.mkdtemp(prefix="snapshot-", dir=folder))
        try:
            made = _fill(folder, snapshot)
        except BaseException:
            shutil.rmtree(snapshot)
            raise
        (snapshot / manifest.NAME).write_text(made.model_dump_json(indent=2))
        durable.rename(snapshot / manifest.NAME, folder / manifest.NAME)
        _drop_earlier(folder, snapshot)
    return made


@contextmanager
def _opened(folder: Path) -> Iterator[None]:
    storage = settings.STORAGES["default"]["OPTIONS"]["location"]
    if any(folder.resolve().is_relative_to(own) for own in (settings.HOME, storage) if isinstance(own, Path)):
        raise Refusal(f"{folder} is inside the site that it would back up. Choose a folder elsewhere.")
    if folder.exists() and not folder.is_dir():
        raise Refusal(f"{folder} is a file. Name a new or empty folder.")
    durable.make_folder(folder, 0o700)
    if not (folder / _LOCK).exists() and any(path.name != "lost+found" for path in folder.iterdir()):
        raise Refusal(f"{folder} holds something other than a backup. Name a new or empty folder.")
    folder.chmod(0o700)
    with site.alone(folder / _LOCK, f"Another backup is being written to {folder}."):
        yield


def _require_no_loss(folder: Path) -> None:
    """A server that starts on a lost volume makes a new site, whose nightly backup must not replace the old one's."""
    try:
        earlier = Manifest.model_validate_json((folder / manifest.NAME).read_bytes())
    except (FileNotFoundError, ValueError):
        return
    # Neither benchmarks nor events are ever deleted.
    slugs, events = Benchmark.objects.values_list("slug", flat=True), earlier.tables[Event._meta.db_table].rows
    if set(earlier.repositories) - set(slugs) or events > Event.objects.count():
        raise Conflict(
            f"The backup in {folder} holds benchmarks or events that this site lacks, so it is kept. "
            "Check SHOAL_HOME and DATABASE_URL, restore it, or name another folder."
        )


def _fill(folder: Path, snapshot: Path) -> Manifest:
    with rows.snapshot():
        taken_at = timezone.now()
        tables = {
            name: Table(columns=rows.columns(model), rows=rows.dump(model, snapshot / f"{name}.jsonl.gz"))
            for name, model in rows.tables(apps).items()
        }
        slugs = [_list_refs(benchmark, snapshot) for benchmark in Benchmark.objects.only("slug")]
        with (snapshot / manifest.LIST_OF_FILES).open("w") as sink:
            sink.writelines(f"{digest}\n" for digest in named.digests())
    for slug in slugs:
        _pack(slug, snapshot)
    lacking = [digest for digest in manifest.listed_files(snapshot) if not _copy(digest, folder)]
    durable.sync_tree(snapshot)
    durable.sync(folder)
    return Manifest(
        format=manifest.FORMAT,
        release=version("shoal"),
        taken_at=taken_at,
        migrations=site.applied_migrations(),
        snapshot=snapshot.name,
        tables=tables,
        repositories=slugs,
        parts={part.name: str(manifest.digest_of(part)) for part in snapshot.iterdir()},
        files=sum(1 for _ in manifest.listed_files(snapshot)) - len(lacking),
        lacking=lacking,
    )


def _list_refs(benchmark: Benchmark, snapshot: Path) -> str:
    with (snapshot / f"{benchmark.slug}.refs").open("w", encoding="utf-8") as sink:
        sink.writelines(f"create {name} {sha}\n" for name, sha in named.refs(benchmark))
    return benchmark.slug


def _pack(slug: str, snapshot: Path) -> None:
    with (
        (snapshot / f"{slug}.refs").open("rb") as refs,
        tempfile.TemporaryFile() as commits,
        (snapshot / f"{slug}.pack").open("wb") as pack,
    ):
        commits.writelines(line.rpartition(b" ")[2] for line in refs)
        commits.seek(0)
        options = ("--revs", "--stdout", "--quiet", "--delta-base-offset", "--threads=1", "--window-memory=64m")
        process.run(repository_of(slug).path, "pack-objects", *options, stdin=commits, stdout=pack)


def _copy(digest: str, folder: Path) -> bool:
    """Return False if neither the site nor the earlier backup has a sound copy."""
    target, draft = manifest.place_of(folder, digest), folder / "draft"
    if manifest.digest_of(target) == digest:
        return True
    try:
        source = store.open_blob(digest)
    except FileNotFoundError:
        return False
    with source, draft.open("wb") as sink:
        sound = store.measure(source, copy_to=sink).digest == digest
    if sound:
        durable.make_folder(target.parent)
        durable.rename(draft, target)
    draft.unlink(missing_ok=True)
    return sound


def _drop_earlier(folder: Path, snapshot: Path) -> None:
    for other in set(folder.glob("snapshot-*")) - {snapshot}:
        shutil.rmtree(other)
    # Sixteen passes over the list, so that only a sixteenth of it is in memory.
    for figure in "0123456789abcdef":
        wanted = {digest for digest in manifest.listed_files(snapshot) if digest.startswith(f"sha256:{figure}")}
        for path in folder.glob(f"files/{figure}?/*"):
            if f"sha256:{path.name}" not in wanted:
                path.unlink()
