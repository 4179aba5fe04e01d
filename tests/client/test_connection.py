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
        monkeypatch.setattr(connection.time, "sleep", slept.append)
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
