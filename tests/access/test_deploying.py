import os
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from shoal.api.rate_counters import SharedCounter

BEHIND_A_PROXY = """
import django
from django.core.management import call_command
django.setup()
call_command("check", deploy=True, fail_level="DEBUG")
from django.conf import settings
from django.test import Client
from shoal.apps.activity import feed
feed.newest_id = lambda: 0
def get(path, host, **options):
    return Client().get(path, headers={"Host": host}, **options)
assert get("/healthz", "127.0.0.1:8000").status_code == get("/login/", "127.0.0.1:8000").status_code == 200
assert get("/healthz", "shoal.example.org").status_code == 200
assert get("/login/", "shoal.example.org")["Location"] == "https://shoal.example.org/login/"
assert get("/login/", "localhost", REMOTE_ADDR="192.0.2.1")["Location"] == "https://shoal.example.org/login/"
page = get("/login/", "shoal.example.org", secure=True)
assert page.status_code == 200 and page.cookies["csrftoken"]["secure"]
assert page["Strict-Transport-Security"] == "max-age=31536000"
"""


def python(code, home, **variables):
    environment = {"PATH": os.environ["PATH"], "SHOAL_HOME": str(home), "DJANGO_SETTINGS_MODULE": "shoal.settings"}
    options = {"cwd": Path(__file__).parents[2], "capture_output": True, "text": True}
    return subprocess.run([sys.executable, "-c", code], env=environment | variables, **options)


def test_behind_a_tls_proxy_the_deployment_check_is_clean_and_loopback_still_answers(tmp_path):
    # It has no database, which the offer to sign up would ask about workers.
    variables = {"SHOAL_PUBLIC_URL": "https://shoal.example.org", "SHOAL_WORKERS": "off", "SHOAL_SIGNUP": "closed"}
    done = python(BEHIND_A_PROXY, tmp_path, **variables)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "variables",
    [
        {"SHOAL_REQUIRE_LOGIN": "ture"},
        {"SHOAL_SIGNUP": "invite"},
        {"SHOAL_REQUIRE_LOGIN": "on", "SHOAL_SIGNUP": "open"},
        {"SHOAL_SANDBOX": "none", "SHOAL_SIGNUP": "open"},
        {"SHOAL_DEBUG": "on", "SHOAL_PUBLIC_URL": "https://shoal.example.org"},
        {"SHOAL_EMAIL_URL": "smtp://localhost"},
    ],
)
def test_a_setting_that_would_leave_the_site_open_or_links_wrong_is_refused(tmp_path, variables):
    last = python("import shoal.settings", tmp_path, **variables).stderr.splitlines()[-1]
    assert all(name in last for name in variables)


def test_web_processes_share_counts_through_redis(scaled_stack):
    one, other = (SharedCounter(scaled_stack["TEST_BROKER_URL"], lambda: 30) for _ in range(2))
    key = uuid.uuid4().hex
    counts, waits = zip(one.add(key), other.add(key), one.add(key, -1), other.add(key), strict=True)
    assert counts == (1, 2, 1, 2)
    assert all(0 < wait <= 60 for wait in waits)


def test_while_redis_is_down_counts_are_kept_in_memory(caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        by_minute = SharedCounter(f"redis://127.0.0.1:{closed.getsockname()[1]}/0", lambda: 0)
        assert [by_minute.add("key") for _ in range(3)] == [(1, 60), (2, 60), (3, 60)]
    assert caplog.text.count("Redis does not answer") == 1
