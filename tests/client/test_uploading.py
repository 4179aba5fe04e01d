import random
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest

from shoal.client import Client, ShoalError, publishing, uploading

PIECE = 100_000
CONTENT = random.Random(1).randbytes(5 * PIECE + 7)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(uploading, "PIECE_BYTES", PIECE)
    (tmp_path / "weights.bin").write_bytes(CONTENT)
    return tmp_path / "weights.bin"


@contextmanager
def bad_line(site, cut_after):
    """A relay to the test's server, which drops each connection once that has sent `cut_after` bytes."""
    listener, connections = socket.create_server(("127.0.0.1", 0)), []

    def carry(source, sink, left):
        with suppress(OSError):
            while left and (chunk := source.recv(min(left, 65536))):
                sink.sendall(chunk)
                left -= len(chunk)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def accept():
        with suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", urlsplit(site.url).port))
                connections.append((near, far))
                for way in ((near, far, cut_after), (far, near, 1 << 30)):
                    threading.Thread(target=carry, args=way, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener, Client(f"http://127.0.0.1:{listener.getsockname()[1]}", site.admin.token) as client:
        yield client, connections
        listener.shutdown(socket.SHUT_RDWR)
    for near, far in connections:
        near.close()
        far.close()


def test_publishing_a_large_file_outlasts_broken_connections(empty_site, file):
    file.rename(empty_site.benchmark / "data/weights.bin")
    with bad_line(empty_site, cut_after=250_000) as (client, connections):
        assert publishing.publish(client, empty_site.benchmark)["created"]
        assert len(connections) >= 3
    assert empty_site.visitor.http.get(f"{empty_site.url}/api/v1/benchmarks/sums/data/weights.bin").content == CONTENT


def test_a_later_run_sends_only_what_is_missing(empty_site, file, monkeypatch):
    monkeypatch.setattr(uploading, "PAUSES_SECONDS", ())
    with bad_line(empty_site, cut_after=250_000) as (client, _), pytest.raises(ShoalError, match="where it stopped"):
        uploading.upload(client, file)
    seen = []
    with Client(empty_site.url, empty_site.admin.token) as client:
        digest = uploading.upload(client, file, lambda name, done, total: seen.append(done))
        assert client.get(f"uploads/{digest}/") == {"received": len(CONTENT), "complete": True}
        file.write_bytes(b"")
        assert client.get(f"uploads/{uploading.upload(client, file)}/") == {"received": 0, "complete": True}
    assert seen == [200_000, 300_000, 400_000, 500_000, 500_007]
