"""Taking what a job left in its output folder into storage, once all of its processes are dead."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from shoal.core import limits
from shoal.files import store
from shoal.runner.app_folder import left_among, left_instead
from shoal.sandbox import MissingOutput, OutputError, open_output
from verifiers.benchmark.spec import Spec


def store_declared(folders: Sequence[Path], spec: Spec, code: Path) -> dict[str, store.Blob]:
    """Under the names that the job gave them, which may be those of another format. It ran in `code`."""
    stored = {}
    for name, folder in left_among(folders, spec.job.outputs, spec.read_by_content).items():
        try:
            stored[name] = _store(folder, name)
        except MissingOutput as error:
            raise MissingOutput(f"{error}{left_instead(folders, code, name, spec.job.outputs)}") from error
    return stored


def store_all(folder: Path) -> dict[str, store.Blob]:
    names = list(islice(_names(folder, ""), limits.EXPLORATORY_FILES + 1))
    if len(names) > limits.EXPLORATORY_FILES:
        raise OutputError(f"The job left more than {limits.EXPLORATORY_FILES} files. Put them in an archive.")
    return {name: _store(folder, name) for name in names}


def _names(folder: Path, above: str) -> Iterator[str]:
    if len(above) > limits.TITLE_CHARACTERS:
        raise OutputError(f"A folder's path in the output is longer than {limits.TITLE_CHARACTERS} characters.")
    try:
        entries = os.scandir(folder / above)
    except OSError as error:
        raise OutputError(f"The output folder {above!r} cannot be read: {error.strerror}.") from None
    with entries:
        for entry in entries:
            if not entry.name.isprintable():
                raise OutputError(f"The output's name {entry.name!a} is not printable text.")
            if entry.is_dir(follow_symlinks=False):
                yield from _names(folder, f"{above}{entry.name}/")
            else:
                yield above + entry.name


def _store(folder: Path, name: str) -> store.Blob:
    with open_output(folder, name) as file:
        size = os.fstat(file.fileno()).st_size
        if size > limits.OUTPUT_BYTES:
            raise OutputError(f"{name} has {size:,} bytes; the limit is {limits.OUTPUT_BYTES:,}.")
        return store.put(file)
