import pytest

from shoal.files import store
from shoal.operations import named


@pytest.fixture
def own_storage(site, settings, tmp_path):
    """Other tests share the usual one, and count on its files."""
    contents = [store.read(digest) for digest in named.digests()]
    default = settings.STORAGES["default"]
    location = default["OPTIONS"]["location"]
    location = f"{location}-{tmp_path.name}" if isinstance(location, str) else tmp_path / "files"
    settings.STORAGES = settings.STORAGES | {
        "default": default | {"OPTIONS": default["OPTIONS"] | {"location": location}}
    }
    for content in contents:
        store.put_bytes(content)
