"""Files from a runner, in parts that resume. A result may name only what its own attempt has delivered."""

import fcntl
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from django.conf import settings

from shoal.apps.jobs import logs
from shoal.apps.jobs.models import Job, Origin
from shoal.core import limits
from shoal.core.errors import Refusal, TooLarge
from shoal.files import store
from shoal.files.blobs import Blob
from shoal.recovery.leases import State
from shoal.runner.protocol import Received, Result
from verifiers.readers.outputs import are_complete, seed_folder
from verifiers.text import joined


def _top() -> Path:
    return Path(settings.HOME / "deliveries")


def _folder(job: Job, digest: str) -> Path:
    """It has `size`, and `part` until the file is in storage, from when it has `stored`."""
    if not re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
        raise Refusal("A digest is `sha256:` and 64 lower-case hex digits.", code="bad_digest")
    return _top() / f"{job.id}-{job.attempt}" / digest.removeprefix("sha256:")


def append(job: Job, blob: Blob, offset: int, piece: bytes) -> Received:
    """A piece that does not start where the last one ended is dropped, and the answer says where that is."""
    folder = _folder(job, blob.digest)
    _top().mkdir(mode=0o700, exist_ok=True)
    folder.parent.mkdir(exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _size(folder) is None:
            _require_room(job, blob.size, folder.parent)
            folder.mkdir(exist_ok=True)
            (folder / "size").write_text(str(blob.size))
        if blob.size != _size(folder) or offset + len(piece) > blob.size:
            raise Refusal("This part does not fit the file's size.")
        if (folder / "stored").exists():
            return Received(size=blob.size, complete=True)
        with (folder / "part").open("a+b") as file:
            if file.seek(0, 2) == offset:
                file.write(piece)
            if (size := file.tell()) < blob.size:
                return Received(size=size, complete=False)
            is_right = store.put(file) == blob
        if is_right:
            (folder / "stored").touch()
        (folder / "part").unlink()
        if not is_right:
            raise Refusal("The file does not have the digest that was named.", code="bad_digest")
    return Received(size=blob.size, complete=True)


def _size(folder: Path) -> int | None:
    with suppress(FileNotFoundError, ValueError):
        return int((folder / "size").read_text())
    return None


def _require_room(job: Job, size: int, attempt: Path) -> None:
    """The limits are those of the server's own sandbox, with the log as one more file."""
    if size > max(limits.OUTPUT_BYTES, logs.most_bytes(job)):
        raise TooLarge(f"An output may be at most {limits.OUTPUT_BYTES:,} bytes.")
    runs, sizes = len(job.seeds) or 1, [size, *(_size(each) or 0 for each in attempt.glob("*/"))]
    files = limits.EXPLORATORY_FILES if job.origin == Origin.EXPLORATORY else len(job.verifier.spec.job.outputs)
    if len(sizes) > runs * files + 1 or sum(sizes) > runs * limits.JOB_DISK_MB * limits.MB + logs.most_bytes(job):
        raise TooLarge("That is more than this job may leave.")


def accepted(job: Job, result: Result) -> Result:
    """As the server's own worker would have given it. Raises Refusal for one that no honest runner sends."""
    if not all(_is_delivered(job, blob) and blob.size <= limits.OUTPUT_BYTES for blob in result.outputs.values()):
        raise Refusal("The result names a file that this attempt has not delivered.", code="not_delivered")
    _require_names(job, result)
    log, size = "", _size(_folder(job, result.log)) if result.log else None
    if result.log:
        if size is None or size > logs.most_bytes(job) or not _is_delivered(job, Blob(result.log, size)):
            raise Refusal("The result names a log that is too long, or was not delivered.", code="not_delivered")
        log = logs.finish(job, store.read(result.log), result.outputs.values())
    problem = limits.one_line(result.problem) or ("The job failed." if result.problem else "")
    return replace(result, problem=problem, log=log)


def _is_delivered(job: Job, blob: Blob) -> bool:
    folder = _folder(job, blob.digest)
    return (folder / "stored").exists() and _size(folder) == blob.size and store.reserve(blob.digest)


def _require_names(job: Job, result: Result) -> None:
    spec, runs, names = job.verifier.spec, len(job.seeds) or 1, set(result.outputs)
    if job.origin == Origin.EXPLORATORY:
        if len(names) > limits.EXPLORATORY_FILES or not all(map(_is_plain, names)):
            raise Refusal("The outputs are too many, or a name is no plain path.")
        return
    by_run = [
        [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
        for prefix in (seed_folder(run, runs) for run in range(runs))
    ]
    is_whole = sum(map(len, by_run)) == len(names) and all(
        are_complete(each, spec.job.outputs, spec.read_by_content) for each in by_run
    )
    if names if result.problem else not is_whole:
        raise Refusal(
            f"A job that succeeded leaves exactly {joined(spec.job.outputs)} in each run, and one that failed nothing."
        )


def _is_plain(name: str) -> bool:
    path = PurePosixPath(name)
    is_inside = path.parts and not path.is_absolute() and ".." not in path.parts and str(path) == name
    return bool(is_inside) and name.isprintable() and len(name) <= limits.TITLE_CHARACTERS + 256


def forget_ended() -> None:
    if folders := {each.name: each for each in _top().glob("*-*")}:
        live = {
            f"{job}-{attempt}" for job, attempt in Job.objects.filter(state=State.RUNNING).values_list("id", "attempt")
        }
        for name in folders.keys() - live:
            shutil.rmtree(folders[name], ignore_errors=True)
