import ipaddress
import socket
import ssl
import threading
import time

import pytest
import trustme

from shoal.apps.webhooks import posting
from shoal.apps.webhooks.addresses import Allowed
from shoal.apps.webhooks.posting import Answer
from tests.support.receiver import receiving

LOOPBACK = (ipaddress.ip_network("127.0.0.0/8"),)


def post(url, networks=()):
    return posting.post(url, b"{}", {}, Allowed((url,), networks))


@pytest.fixture
def lookups(monkeypatch):
    """Every name leads to 127.0.0.1, and no DNS server is asked."""
    asked, real = [], socket.getaddrinfo

    def look_up(host, *arguments, **options):
        asked.append(host)
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return asked


@pytest.mark.parametrize(
    ("step", "answer"),
    [
        (204, Answer(204)),
        (500, Answer(500, "It answered 500.")),
        ("redirect", Answer(307, "It answered 307. Redirects are not followed.")),
        ("babble", Answer(None, "The connection broke, or the answer was not HTTP.")),
        ("hang", Answer(None, "No answer within 1 s.")),
        ("trickle", Answer(None, "No answer within 1 s.")),
    ],
)
def test_each_answer_is_told_in_shoals_own_words_after_one_request(step, answer, monkeypatch):
    if step in ("hang", "trickle"):
        monkeypatch.setattr(posting, "SECONDS", 1)
    with receiving() as receiver:
        receiver.plan, began = [step], time.monotonic()
        assert post(f"{receiver.url}/in") == answer
        assert time.monotonic() - began < 9
    assert [each.path for each in receiver.requests] == ["/in"]


def test_a_name_lookup_that_hangs_is_under_the_deadline_too(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: released.wait(60) and [])
    monkeypatch.setattr(posting, "SECONDS", 0.2)
    began = time.monotonic()
    assert post("http://hooks.test/") == Answer(None, "No answer within 0.2 s.")
    assert time.monotonic() - began < 30
    released.set()


def test_a_name_that_leads_inside_gets_no_request_unless_its_network_is_allowed(lookups):
    with receiving() as receiver:
        url = receiver.url.replace("127.0.0.1", "hooks.test")
        assert "hooks.test leads to 127.0.0.1" in post(url).problem
        assert receiver.requests == []
        lookups.clear()
        assert post(url, LOOPBACK) == Answer(204)
    assert (lookups.count("hooks.test"), receiver.requests[0].headers["Host"]) == (1, url.removeprefix("http://"))


def test_a_certificate_must_be_for_the_name(lookups, monkeypatch):
    authority, server, client = (
        trustme.CA(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )
    authority.issue_cert("hooks.test").configure_cert(server)
    authority.configure_trust(client)
    with receiving(server) as receiver:
        right, wrong = (receiver.url.replace("127.0.0.1", name) for name in ("hooks.test", "other.test"))
        assert "not trusted" in post(right, LOOPBACK).problem
        monkeypatch.setattr(posting, "_trusted", lambda: client)
        assert "not trusted" in post(wrong, LOOPBACK).problem
        assert post(right, LOOPBACK) == Answer(204)
    assert len(receiver.requests) == 1
