import pytest

from tests.verifiers.tiny import rowwise_benchmark


@pytest.fixture
def tiny(tmp_path):
    return rowwise_benchmark(tmp_path)
