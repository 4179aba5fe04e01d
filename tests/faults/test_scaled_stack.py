"""One server on services of its own takes every blow in turn, and must be sound after each."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest

from tests.faults.rig import FILES, HELD_CHECK, LEASE_SECONDS, Rig
from tests.support import services, sums
from tests.support.process import Shoal
from tests.support.soundness import is_alive
from tests.support.users import until


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory, sandbox_name):
    if absent := services.missing():
        pytest.skip(f"This needs {', '.join(absent)}")
    with services.Postgres() as database, services.Redis() as broker, services.S3() as storage:
        named = {"TEST_DATABASE_URL": database.url, "TEST_BROKER_URL": broker.url, "TEST_STORAGE_URL": storage.url}
        with Shoal(tmp_path_factory.mktemp("faults"), SHOAL_SANDBOX=sandbox_name, **services.new_site(named)) as shoal:
            rig = Rig(shoal)
            rig.database, rig.broker, rig.storage = database, broker, storage
            yield rig.open(shoal.start().add_user("admin", "sums", "--admin"))


@pytest.fixture
def rig(shared_rig):
    yield shared_rig
    print(*shared_rig.shoal.printed, sep="")
    shared_rig.shoal.printed.clear()
    for service in (shared_rig.database, shared_rig.broker, shared_rig.storage):
        if service.process.poll() is not None:
            service.start()


def connect(rig):
    return psycopg.connect(rig.shoal.environment["DATABASE_URL"])


def ask(rig, query, *parameters):
    with connect(rig) as connection:
        return connection.execute(query, parameters).fetchone()[0]


def losses(rig, branch):
    return ask(rig, "SELECT losses FROM jobs_job WHERE id = %s", rig.admin.route(branch)["job"]["id"])


def kill_server_during(rig, act, moment):
    """Return what `act` gave, once the server is back."""
    with ThreadPoolExecutor(1) as pool:
        acting = pool.submit(act)
        moment()
        rig.kill_server()
        outcome = acting.exception() or acting.result()
    rig.shoal.start()
    return outcome


def test_workers_killed_in_mid_job_and_in_mid_check(rig):
    rig.push("mid-check", {"b.txt": f"{HELD_CHECK} -{HELD_CHECK}\n"})
    first = [rig.held(HELD_CHECK), rig.push_held("mid-job", 601)]
    rig.kill_worker("jobs")
    rig.kill_worker("checks")
    until(lambda: not any(map(is_alive, first)))

    rig.held(601).kill()
    rig.held(HELD_CHECK).kill()

    rig.assert_sound()
    assert (rig.attempts("mid-job"), rig.attempts("mid-check")) == (2, 1)


def test_a_job_that_kills_its_worker_stops_after_three_tries_and_its_neighbour_survives(rig):
    rig.push_held("neighbour", 602)
    rig.push_held("killer", 603)
    for _ in range(2):
        both = [rig.held(602), rig.held(603)]
        rig.kill_worker("jobs")
        until(lambda: not any(map(is_alive, both)))  # noqa: B023

    # Each now has one try left, and gets it alone.
    for _ in range(2):
        running = until(lambda: rig.sleeper(602) or rig.sleeper(603))
        assert not (rig.sleeper(602) and rig.sleeper(603))
        if running == rig.sleeper(602):
            running.kill()
        else:
            rig.kill_worker("jobs")
        until(lambda: not is_alive(running))  # noqa: B023

    rig.lost.append("killer")
    rig.assert_sound()
    assert (rig.attempts("killer"), rig.attempts("neighbour")) == (3, 3)


def test_the_server_killed_in_a_push_while_git_holds_its_locks(rig):
    clone = rig.prepare("locked")
    rig.trap_git("*receive-pack --stateless-rpc /*", "locked")
    kill_server_during(rig, lambda: clone.refused("push", "origin", "@:refs/heads/locked"), rig.trapped)
    until(lambda: [line for line in rig.shoal.printed if "locked.lock, which a killed git had left" in line])
    assert clone.remote("locked") is None

    rig.push("locked", clone=clone)
    rig.assert_sound()


def test_the_server_killed_in_a_push_that_git_has_taken(rig):
    clone = rig.prepare("taken")
    rig.trap_git("*receive-pack --stateless-rpc /*", "after")
    kill_server_during(rig, lambda: clone.refused("push", "origin", "@:refs/heads/taken"), rig.trapped)
    rig.accepted["taken"] = clone.head
    rig.assert_sound()


def test_the_server_killed_between_moving_main_and_recording_the_adoption(rig):
    rig.push("winner", {"a.txt": "69\n"})
    rig.admin.finished("winner")
    rig.trap_git("update-ref refs/heads/main *", "after")
    outcome = kill_server_during(rig, lambda: rig.admin.adopt("winner", reason="Reviewed"), rig.trapped)
    assert isinstance(outcome, httpx.TransportError)

    rig.accepted["main"] = rig.accepted["winner"]
    rig.assert_sound()
    (adoption,) = rig.admin.get("adoptions/")["results"]
    assert (adoption["branch"], adoption["maintainer"], adoption["reason"]) == ("winner", "admin", "Reviewed")


def test_the_server_killed_in_mid_publish(rig):
    """It has made the repository, and written every row but the events, when it dies."""
    toml = FILES["benchmark.toml"].replace('"sums"', '"other"')
    folder = sums.write(rig.shoal.folder / "other", FILES | {"benchmark.toml": toml})
    other = rig.shoal.user("admin", rig.admin.token, "other")
    with connect(rig) as holder:
        holder.execute("SELECT * FROM activity_counter FOR UPDATE")
        waits = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
        publish = lambda: rig.shoal.publish(folder, rig.admin, status=4)  # noqa: E731
        with ThreadPoolExecutor(1) as pool:
            publishing = pool.submit(publish)
            until(lambda: (rig.home / "repositories/other.git").exists() and ask(rig, waits))
            rig.kill_server()
            publishing.result()
    rig.shoal.start()
    assert other.request("GET", "").status_code == 404

    rig.shoal.publish(folder, rig.admin)

    assert until(lambda: other.get("main/")["check"])["commit"] == other.clone().head
    rig.assert_sound()


def test_redis_emptied_and_then_down(rig):
    job = rig.push_held("flushed", 604)
    rig.broker.client().flushall()
    job.kill()
    rig.assert_sound()

    rig.broker.stop()
    assert rig.admin.get("/healthz")["code"] == "broker"
    rig.push("no-broker")
    assert rig.admin.finished("no-broker")["check"]["score"] == 90
    rig.broker.start()

    rig.assert_sound()
    assert (rig.attempts("flushed"), rig.attempts("no-broker")) == (1, 1)


def test_redis_refusing_writes_stops_no_job(rig):
    job = rig.push_held("refused", 611)
    with rig.broker.client() as redis:
        redis.config_set("maxmemory", 1)
        try:
            rig.push("meanwhile")
            assert rig.admin.finished("meanwhile")["check"]["score"] == 90
            assert is_alive(job)
        finally:
            redis.config_set("maxmemory", 0)
    job.kill()
    rig.assert_sound()
    assert (rig.attempts("refused"), rig.attempts("meanwhile")) == (1, 1)
    assert "DeprecationWarning" not in "".join(rig.shoal.printed)


def test_postgresql_away_for_longer_than_a_lease_costs_no_job_its_work(rig):
    clone = rig.prepare("after-database")
    ends, goes_on = rig.push_held("ends-meanwhile", 605), rig.push_held("goes-on", 606)
    rig.database.stop()
    ends.kill()

    rig.assert_unavailable("database")
    rig.assert_unavailable("database", "routes/")
    rig.assert_unavailable("database", "issues/", "POST", json={"title": "Lost?"})
    assert "cannot reach its database" in rig.admin.page("", status=503)
    assert "cannot reach its database" in clone.refused("push", "origin", "@:refs/heads/after-database")
    # Each of the two is renewed six times in a lease.
    until(lambda: sum("Could not renew" in line for line in rig.shoal.printed) > 14, 20 * LEASE_SECONDS)
    rig.database.start()

    until(lambda: rig.admin.request("GET", "/healthz").status_code == 200)
    rig.push("after-database", clone=clone)
    rig.admin.finished("after-database")
    goes_on.kill()
    rig.assert_sound()
    assert (rig.attempts("ends-meanwhile"), rig.attempts("goes-on")) == (1, 1)
    assert "woken" in rig.admin.request("GET", f"jobs/{rig.admin.route('ends-meanwhile')['job']['id']}/log/").text


@pytest.mark.long
def test_storage_down_delays_jobs_and_loses_none(rig):
    clone = rig.prepare("no-storage")
    ends = rig.push_held("stores-late", 607)
    rig.prepare("starts-late").git("push", "-o", "no-job", "origin", "@:refs/heads/starts-late")
    rig.storage.stop()
    shutil.rmtree(rig.home / "cache")  # So that the next job must fetch its data.
    ends.kill()

    rig.assert_unavailable("storage")
    rig.assert_unavailable("storage", f"jobs/{rig.admin.get('main/')['job']['id']}/outputs/answer.txt")
    assert rig.admin.post(f"routes/{rig.admin.route('starts-late')['number']}/run/").is_success
    assert "is queued" in rig.push("no-storage", clone=clone)
    until(lambda: [event for event in rig.admin.events("job.queued") if "outage" in event["summary"]])
    rig.storage.start()

    rig.assert_sound()
    assert (rig.attempts("stores-late"), losses(rig, "starts-late")) == (1, 0)
