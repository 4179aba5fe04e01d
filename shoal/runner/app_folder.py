"""The folder that prompts call /app: it shows the public data, and takes the answer."""

import os
from collections.abc import Sequence
from pathlib import Path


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
