import shutil

import pytest

from shoal.snapshots.metadata import Citation
from tests.cli.conftest import cli as cli
from tests.support import boards


@pytest.fixture(scope="session")
def made():
    return {}


@pytest.fixture
def released(request, made, tmp_path, tmp_path_factory, transactional_db):
    """A copy of the snapshot of `boards.play`, which is made once."""
    if not made:
        boards.play(site := request.getfixturevalue("empty_site"))
        citation = Citation.asked(["O'Neil: x, Zoë", "null"], "https://doi.org/10.5281/zenodo.1")
        made["folder"] = boards.snapshot(site, tmp_path_factory.mktemp("made") / "snapshot", citation)
    return shutil.copytree(made["folder"], tmp_path / "snapshot")
