import io
import threading

import httpx
import pytest
from django.db import connection

from shoal.files import store
from tests.support.users import until


@pytest.mark.skipif(connection.vendor == "sqlite", reason="Only PostgreSQL has a pool")
def test_a_download_keeps_no_connection_while_it_lasts_or_after_it_breaks(site, monkeypatch):
    address = site.visitor.get("data/")["results"][0]["url"]
    reading, broken = threading.Event(), threading.Event()

    class Stalled(io.BytesIO):
        def read(self, size):
            reading.set()
            broken.wait(60)
            raise ConnectionResetError

    def in_use():
        counts = connection.pool.get_stats()
        return counts["pool_size"] - counts["pool_available"]

    monkeypatch.setattr(store, "open_blob", lambda digest: Stalled())
    site.visitor.http.get("/static/shoal.js")
    before = in_use()
    with site.visitor.http.stream("GET", address) as answer:
        try:
            assert reading.wait(60)
            until(lambda: in_use() <= before, seconds=5)
        finally:
            broken.set()
        with pytest.raises(httpx.TransportError):
            answer.read()
    assert in_use() <= before
