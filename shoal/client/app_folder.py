"""The folder that a server shows a job as /app, for a run on one's own machine."""

import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from shoal.runner.app_folder import left_among, link_data


@contextmanager
def app_folder(data: Path, output: Path, names: Sequence[str], by_content: Collection[str]) -> Iterator[Path]:
    """Links to `data`. Afterwards, the outputs that were left here and not in `output` move there."""
    # Beside the outputs, as a job may write more than the system's temporary folder holds.
    with tempfile.TemporaryDirectory(prefix=".app-", dir=output) as scratch:
        link_data(data, str(data.resolve()), app := Path(scratch).resolve(), but=names)
        yield app
        for name, folder in left_among([output, app], names, by_content).items():
            if folder == app:
                (output / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(app / name, output / name)
