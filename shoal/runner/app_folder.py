"""The folder that prompts call /app: it shows the public data, and takes the answer."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path, PurePath

from verifiers.readers.near_miss import near_miss
from verifiers.readers.outputs import left_for


def link_data(data: Path, seen_as: str, app: Path, *, but: Sequence[str]) -> None:
    """Fill `app` with real folders, and a link for each file of `data`, which the job sees as `seen_as`.

    So no data is copied, and the job can write anywhere in it. A sample with the name of an output, `but`, is left out.
    """
    app.mkdir(exist_ok=True)
    for folder, _, files in os.walk(data, followlinks=True):
        relative = Path(folder).relative_to(data)
        (app / relative).mkdir(exist_ok=True)
        (app / relative).chmod(0o755)
        for name in files:
            if (relative / name).as_posix() not in but:
                (app / relative / name).symlink_to(Path(seen_as) / relative / name)
    # A prompt that asks for /app/results/calls.csv need not say to make the folder.
    for parent in (app / parent for name in but for parent in reversed(Path(name).parents[:-1])):
        if not os.path.lexists(parent) and not parent.parent.is_symlink() and parent.parent.is_dir():
            parent.mkdir()
            parent.chmod(0o755)


def left_among(folders: Sequence[Path], names: Sequence[str], by_content: Collection[str]) -> dict[str, Path]:
    """Each output's real name, and the first of `folders` that has it. A missing one is put down to the first."""
    found: dict[str, Path] = {}
    for name in names:
        choices = [(folder, left_for(folder, name, by_content=by_content, declared=names)) for folder in folders]
        folder, left = next((each for each in choices if _is_own(each[0] / each[1][0])), choices[0])
        found |= dict.fromkeys(left, folder)
    return found


def left_instead(folders: Sequence[Path], code: Path, name: str, names: Sequence[str]) -> str:
    """A sentence, after a space, on what a job that ran in `code` left for an output that is not there, or nothing."""
    if os.path.lexists(code / PurePath(name).name):
        return " There is one in the job's working directory, which is not $SHOAL_OUTPUT."
    return next(filter(None, (near_miss(folder, name, but=names) for folder in folders)), "")


def _is_own(path: Path) -> bool:
    return path.exists() and not path.is_symlink()
