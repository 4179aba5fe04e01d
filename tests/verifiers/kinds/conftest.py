import pytest

from tests.verifiers.kinds.gate import Gate


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)
