import gc
import os
import signal
from contextlib import ExitStack, closing

import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.core.cache import cache
from django.db import connection
from django.db.models.signals import post_migrate

from shoal.api import rate_counters, rate_limits
from shoal.apps.checks.process import Spares
from shoal.apps.jobs import deliveries
from shoal.core.garbage_collection import collect_seldom
from shoal.git import process as git
from shoal.http import idle_runners, long_poll
from shoal.sandbox import Unavailable, choose
from tests.support import services
from tests.support.process import Shoal
from tests.support.site import Site, web_server
from tests.support.snapshots import Snapshot
from tests.support.verifier import InProcess
from verifiers.audit.report import Audit
from verifiers.process.protocol import Reply


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("SHOAL_TESTS_MAY_SKIP") == "no":
        report.outcome, report.longrepr = "failed", f"Nothing may skip here. {report.longrepr[-1]}"
    return report


def pytest_sessionstart():
    collect_seldom()
    # A shell's background job ignores Ctrl-C, and so would all that the tests start and then interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Shoal uses no permission rows, and making them afresh after every test would take longer than many a test.
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    post_migrate.disconnect(create_contenttypes)
    if connection.vendor == "postgresql":
        # TRUNCATE makes a new file for each table and index, however few rows there are.
        connection.ops.sql_flush = lambda style, tables, **_: ["".join(f'DELETE FROM "{name}";' for name in tables)]


def pytest_collection_finish():
    gc.freeze()  # The modules stay for good, and no collection need go through them.


def _why_no_sandbox():
    try:
        choose()
    except Unavailable as error:
        return str(error)
    return None


@pytest.fixture
def needs_sandbox():
    if reason := _why_no_sandbox():
        pytest.skip(reason)


@pytest.fixture(scope="session")
def sandbox_name():
    """Where no sandbox works, the loop is still tested, as under --trust-code."""
    return "none" if _why_no_sandbox() else "auto"


@pytest.fixture(scope="session")
def site_url(django_db_setup, django_db_blocker):
    with web_server() as url:
        yield url
    # A watcher keeps its connection, and PostgreSQL drops no database that is in use.
    with django_db_blocker.unblock():
        for watcher in (long_poll.watcher, idle_runners.watcher):
            watcher._thread.submit(lambda: connection.close()).result()


def _without_syncing(environment):
    """git's own tests use this variable."""
    return lambda *arguments: environment(*arguments) | {"GIT_TEST_FSYNC": "0"}


@pytest.fixture
def open_site(transactional_db, site_url, tmp_path, settings, sandbox_name, monkeypatch, request):
    settings.SANDBOX = sandbox_name
    if not request.node.get_closest_marker("verifier_process"):
        for module in ("process", "execution"):
            monkeypatch.setattr(f"shoal.apps.checks.{module}.VerifierProcess", InProcess)
    # Most tests' benchmarks are noise, or too small to mean anything, and an audit would only slow or refuse them.
    if not request.node.get_closest_marker("audited"):
        monkeypatch.setattr("shoal.flow.auditing.run_audit", lambda draft, controls: Reply(audit=Audit()))
    # A process started ahead of time would mostly go unused here. The end-to-end tests have them.
    monkeypatch.setattr(Spares, "replenish", lambda self, kind: None)
    # No test cuts the power. Those of durability look at what is synced, and need no site.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(git, "environment", _without_syncing(git.environment))
    cache.clear()
    deliveries.forget_ended()  # Jobs' numbers start again in each test.
    monkeypatch.setattr(rate_limits, "hourly", rate_counters.Counter(seconds=3600))
    with ExitStack() as stack:
        yield lambda tokens=None: stack.enter_context(closing(Site(site_url, tmp_path, tokens)))


@pytest.fixture
def empty_site(open_site):
    return open_site()


@pytest.fixture(scope="session")
def snapshots():
    return {}


@pytest.fixture
def site(open_site, snapshots):
    """A site on which the sums benchmark is published, and its main is checked."""
    if snapshot := snapshots.get("sums"):
        snapshot.restore()
        return open_site(snapshot.tokens)
    site = open_site()
    site.publish()
    site.work()
    snapshots["sums"] = Snapshot(site)
    return site


@pytest.fixture(scope="session")
def scaled_stack():
    """The variables of PostgreSQL, Redis and S3: those of this run, or else of services started for it."""
    if "TEST_DATABASE_URL" in os.environ:
        yield os.environ
        return
    if absent := services.missing():
        pytest.skip(f"This needs {', '.join(absent)}")
    with services.stack() as variables:
        yield variables


@pytest.fixture
def shoal(tmp_path, sandbox_name):
    with Shoal(tmp_path, SHOAL_SANDBOX=sandbox_name) as command:
        yield command
