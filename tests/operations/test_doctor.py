import json
import socket

from typer.testing import CliRunner

from shoal.apps.workers import services as workers
from shoal.apps.workers.models import Worker
from shoal.celery import Queue
from shoal.cli.commands import app
from shoal.core.redacting import redacted
from tests.support.runners import ByHand


def doctor():
    done = CliRunner().invoke(app, ["doctor", "--json"])
    return done.exit_code, {each["check"]: each for each in json.loads(done.stdout)["checks"]}


def test_the_doctor_follows_the_workers_and_notices_the_wrong_storage(site, settings, tmp_path):
    status, checks = doctor()
    assert (status, checks["workers"]["state"]) == (0, "warning")
    assert {checks[name]["state"] for name in ("git", "database", "clock", "broker", "storage")} == {"ok"}
    site.agent.push("waiting", {"a.txt": "60"})
    status, checks = doctor()
    assert (status, checks["workers"]["detail"]) == (1, "No worker serves jobs or checks; 1 queued.")
    workers.report(queue=Queue.JOBS, busy=0)
    Worker.objects.update(host="elsewhere")
    workers.report(queue=Queue.CHECKS, busy=0)
    assert doctor()[1]["workers"]["state"] == "ok"

    other = {"BACKEND": "shoal.files.folder.FolderStorage", "OPTIONS": {"location": tmp_path / "other"}}
    settings.STORAGES = settings.STORAGES | {"default": other}
    assert "lacks a file" in doctor()[1]["storage"]["detail"]
    assert not list((tmp_path / "other").iterdir())


def test_a_runner_that_takes_every_job_stands_in_for_a_worker(site):
    workers.report(queue=Queue.CHECKS, busy=0)
    ByHand.added(site, "own", by=site.admin, own=True).take()
    assert doctor()[1]["workers"]["detail"] == "No worker serves jobs; 0 queued."
    ByHand.added(site).take()
    site.agent.push("waiting", {"a.txt": "60"})
    status, checks = doctor()
    assert (status, checks["workers"]["detail"]) == (0, "0 workers for jobs, 1 worker for checks, and 1 runner.")


def test_each_service_that_is_down_gets_a_fix_and_no_secret_is_shown(shoal):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # It never listens, so connections are refused.
        port = closed.getsockname()[1]
        place = f"hunter2-secret@127.0.0.1:{port}"
        done = shoal.run(
            *("doctor", "--json"),
            status=1,
            DATABASE_URL=f"postgresql://shoal:{place}/shoal",
            SHOAL_BROKER_URL=f"redis://:{place}/0",
            SHOAL_STORAGE_URL=f"s3://key:hunter2-secret@bucket?endpoint=http://127.0.0.1:{port}&region=here",
        )
    failed = {each["check"] for each in json.loads(done.stdout)["checks"] if each["state"] == "failed" and each["fix"]}
    assert failed >= {"database", "broker", "storage"}
    assert "hunter2" not in done.stdout + done.stderr


def test_a_setting_that_cannot_be_read_is_named(shoal):
    assert "SHOAL_LOG_FORMAT must be plain or json" in shoal.run("doctor", status=1, SHOAL_LOG_FORMAT="xml").stdout


def test_pieces_of_a_password_that_broke_an_address_are_masked(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://shoal:first-half/second-half@db/shoal")
    assert redacted("Port could not be cast to integer value as 'first-half'").endswith("as '***'")
    assert redacted("at redis://me:pw@host/0") == "at redis://***@host/0"
