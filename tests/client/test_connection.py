import httpx
import pytest

from shoal.client import Client, ShoalError, connection


@pytest.fixture
def busy(monkeypatch):
    """A client whose server answers 429 with each of the given Retry-After values, and then 201."""

    def make(*pauses):
        left, requests, slept = list(pauses), [], []

        def answer(transport, request):
            requests.append(request)
            if not left:
                return httpx.Response(201, json={"number": 1})
            return httpx.Response(429, json={"detail": "Slow.", "code": "slow"}, headers={"Retry-After": left.pop(0)})

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)
        monkeypatch.setattr("time.sleep", slept.append)
        return Client("http://shoal.invalid", "token"), requests, slept

    return make


def test_a_request_waits_as_asked_and_keeps_its_idempotency_key(busy):
    client, requests, slept = busy("3", "soon")
    assert client.post("issues/") == client.post("issues/") == {"number": 1}
    first, second, third, other = (request.headers["Idempotency-Key"] for request in requests)
    assert first == second == third != other
    assert slept == [3, 1]


@pytest.mark.parametrize(("pauses", "waited"), [(["3600"], []), (["100", "100"], [100]), (["1"] * 9, [1] * 5)])
def test_waiting_has_bounds(busy, pauses, waited):
    client, _, slept = busy(*pauses)
    with pytest.raises(ShoalError) as refused:
        client.get("me/")
    assert (refused.value.status, slept) == (429, waited)


def test_a_streamed_body_is_sent_once(busy):
    client, requests, _ = busy("1")
    with pytest.raises(ShoalError, match="Slow"):
        client.request("PUT", "uploads/x/", content=iter([b"content"]))
    assert len(requests) == 1


@pytest.fixture
def flaky(monkeypatch):
    """Let requests through, but put each of the given errors or statuses in place of an answer. Gives the keys sent."""
    keys, send = [], httpx.HTTPTransport.handle_request
    monkeypatch.setattr(connection, "_FIRST_PAUSE", 0)

    def spoil(*troubles):
        left = list(troubles)

        def answer(transport, request):
            keys.append(request.headers.get("Idempotency-Key"))
            response = send(transport, request)
            if not left:
                return response
            response.close()
            if isinstance(trouble := left.pop(0), int):
                return httpx.Response(trouble)
            raise trouble("Gone")

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)
        return keys

    return spoil


def test_a_write_whose_answer_is_lost_is_sent_again_under_its_key_and_done_once(site, flaky):
    keys = flaky(httpx.RemoteProtocolError, httpx.ConnectError, 502, httpx.ReadTimeout)
    with Client(site.url, site.owner.token) as client:
        assert client.post("benchmarks/sums/issues/", title="Once")["number"] == 1
        assert (len(keys), len(set(keys))) == (5, 1)
        flaky(httpx.ReadError)
        assert client.post("benchmarks/sums/issues/1/close/")["state"] == "closed"
        flaky(httpx.ReadError)
        with pytest.raises(ShoalError, match="token was made"):
            client.post("agents/", name="unheard")
    assert len(site.visitor.events("issue.opened")) == 1


def test_a_server_that_was_never_reached_is_reported_at_once(site, flaky):
    keys = flaky(httpx.ConnectError)
    with Client(site.url, site.owner.token) as client, pytest.raises(ShoalError, match="Could not reach"):
        client.post("benchmarks/sums/issues/", title="Never")
    assert len(keys) == 1
