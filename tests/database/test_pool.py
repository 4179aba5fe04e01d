import io
import threading

import httpx
import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.test import RequestFactory

from shoal.database.postgres import base
from shoal.files import store
from shoal.flow.refs import turn_at
from shoal.git.repository import Repository
from shoal.http.handler import Handler
from tests.support.users import until

pytestmark = pytest.mark.skipif(connection.vendor == "sqlite", reason="Only PostgreSQL has a pool")


def in_use():
    counts = connection.pool.get_stats()
    return counts["pool_size"] - counts["pool_available"]


def test_a_download_keeps_no_connection_while_it_lasts_or_after_it_breaks(site, monkeypatch):
    address = site.visitor.get("data/")["results"][0]["url"]
    reading, broken = threading.Event(), threading.Event()

    class Stalled(io.BytesIO):
        def read(self, size):
            reading.set()
            broken.wait(60)
            raise ConnectionResetError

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


def test_a_request_has_given_its_connection_back_before_its_answer_is_sent(site):
    answer = async_to_sync(Handler().get_response_async)(RequestFactory().get("/", HTTP_HOST="127.0.0.1"))
    assert answer.status_code == 200
    assert connection.connection is None


def test_the_holder_of_a_repository_does_not_wait_behind_the_line_for_connections(site, tmp_path, monkeypatch):
    monkeypatch.setattr(base, "_BUSY_SECONDS", 2)
    with base._turn, turn_at(Repository(tmp_path / "any.git")), connection.cursor() as cursor:
        assert cursor.execute("SELECT 1").fetchone() == (1,)


def test_every_connection_plans_its_queries_cheaply(db):
    with connection.cursor() as cursor:
        settings = cursor.execute("SELECT current_setting('join_collapse_limit'), current_setting('jit')")
        assert settings.fetchone() == ("4", "off")
