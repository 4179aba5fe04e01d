import subprocess
import sys

import pytest
from kombu import Connection, Queue

from shoal.core.folder_broker import Transport
from tests.support import services
from tests.support.process import Shoal


def broker_is_down(folder, **variables):
    code = "from shoal.celery import broker_is_down; print(broker_is_down())"
    environment = Shoal(folder, **variables).environment
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "True"


class TlsRedis(services.Redis):
    """Its certificate is signed by itself, and names 127.0.0.1 alone."""

    def command(self):
        self.certificate, key = self.folder / "certificate.pem", self.folder / "key.pem"
        names = ["-subj", "/CN=tests", "-addext", "subjectAltName=IP:127.0.0.1"]
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", self.certificate]
        subprocess.run([*request, *names], check=True, capture_output=True)
        files = ["--tls-cert-file", self.certificate, "--tls-key-file", key]
        return [*super().command(), "--tls-port", self.ports[0], "--tls-auth-clients", "no", *files]


needs_redis = pytest.mark.skipif(not services.program("redis-server"), reason="This needs redis-server")


@needs_redis
def test_over_tls_the_broker_must_have_a_trusted_certificate_for_its_name(tmp_path):
    with TlsRedis() as redis:
        url, trust = f"rediss://127.0.0.1:{redis.ports[0]}/0", f"?ssl_ca_certs={redis.certificate}"
        assert broker_is_down(tmp_path, SHOAL_BROKER_URL=url)
        assert not broker_is_down(tmp_path, SHOAL_BROKER_URL=url + trust)
        assert broker_is_down(tmp_path, SHOAL_BROKER_URL=url.replace("127.0.0.1", "localhost") + trust)


@needs_redis
def test_the_variables_of_another_celery_application_are_ignored(tmp_path):
    with services.Redis() as redis:
        # It has no such database.
        theirs = dict.fromkeys(("CELERY_BROKER_URL", "CELERY_BROKER_WRITE_URL"), redis.url.replace("/0", "/99"))
        assert not broker_is_down(tmp_path, SHOAL_BROKER_URL=redis.url, **theirs)


@pytest.fixture
def queue(tmp_path):
    options = {"data_folder_in": tmp_path, "data_folder_out": tmp_path}
    with Connection(transport=Transport, transport_options=options) as broker:
        broker.Producer().publish("wake", routing_key="jobs")
        yield Queue("jobs", channel=broker.default_channel)


def test_a_message_needs_no_temporary_folder(queue, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent/too"))
    assert queue.get(no_ack=True).payload == "wake"
    assert list(tmp_path.iterdir()) == []


def test_a_message_that_a_power_cut_left_empty_is_dropped(queue, tmp_path):
    (tmp_path / "0_lost.jobs.msg").touch()
    assert queue.get(no_ack=True).payload == "wake"
    assert list(tmp_path.iterdir()) == []
