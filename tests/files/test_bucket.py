"""Against a stand-in that answers as S3's reference says."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from shoal.files.bucket import BucketStorage
from shoal.recovery import outages


class Cut(BaseHTTPRequestHandler):
    """It hangs up halfway through every object."""

    def do_GET(self):
        self.server.asked.append(self.headers)
        self.send_response(200)
        self.send_header("Content-Length", "8")
        self.end_headers()
        self.wfile.write(b"half")

    def log_message(self, *arguments):
        pass


class NoBucket(Cut):
    def do_GET(self):
        self.send_response(404)
        self.end_headers()
        self.wfile.write(b"<Error><Code>NoSuchBucket</Code></Error>")

    def do_HEAD(self):
        self.send_response(404)
        self.end_headers()


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Cut) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def bucket(server):
    endpoint = f"http://127.0.0.1:{server.server_port}"
    return BucketStorage(bucket_name="b", endpoint_url=endpoint, region_name="here", access_key="k", secret_key="s")


def test_an_object_that_is_cut_short_is_an_outage_and_not_a_short_file(server):
    with bucket(server).open("name") as file, pytest.raises(BotoCoreError) as caught:
        file.read()
    assert outages.behind(caught.value) is outages.Outage.STORAGE


def test_a_key_in_the_address_is_not_sent_with_another_keys_session_token(server, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "another")
    bucket(server).open("name").close()
    assert "X-Amz-Security-Token" not in server.asked[0]


def test_a_missing_bucket_is_an_outage_and_not_a_missing_file(server, monkeypatch):
    server.RequestHandlerClass = NoBucket
    monkeypatch.setattr(outages, "default_storage", storage := bucket(server))
    assert outages.storage_is_down()
    with pytest.raises(ClientError) as caught:
        storage.open("ab/file")
    assert outages.behind(caught.value) is outages.Outage.STORAGE
