import pytest

from shoal.core import downloading


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(downloading, "PAUSES", (0, 0, 0))
