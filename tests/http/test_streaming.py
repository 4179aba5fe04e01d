import io

import pytest

from shoal.files import store


@pytest.fixture
def address(site):
    return site.visitor.get("data/")["results"][0]["url"]


def test_head_gives_a_files_headers_and_reads_none_of_it(site, address, monkeypatch):
    whole, reads = site.visitor.http.get(address), []

    class Watched(io.BytesIO):
        def read(self, size):
            reads.append(size)
            return super().read(size)

    monkeypatch.setattr(store, "open_blob", lambda digest: Watched(whole.content))
    answer = site.visitor.http.head(address)
    site.visitor.get()  # The connection serves this only once the last answer is complete.
    for name in ("Content-Length", "Content-Type", "ETag"):
        assert answer.headers[name] == whole.headers[name]
    assert reads == []
