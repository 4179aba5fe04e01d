"""What must hold once a real server has come to rest, whatever was done to it."""

from collections import Counter

import psutil

from tests.support.users import until


def every(user, path, **params):
    page = user.get(path, **params)
    results = page["results"]
    while page["next"]:
        page = user.http.get(page["next"]).raise_for_status().json()
        results += page["results"]
    return results


def is_at_rest(user):
    return not any(user.get("jobs/", state=state, limit=1)["results"] for state in ("queued", "running")) and (
        not user.get("routes/", stage="computing", limit=1)["results"] and user.get("main/")["stage"] != "computing"
    )


def processes_of(shoal):
    """All that the command has started. A sandbox's own processes are found only while their parents live."""
    return psutil.Process(shoal.process.pid).children(recursive=True)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def worker_of(shoal, queue):
    for child in psutil.Process(shoal.process.pid).children():
        if command_of(child)[-2:] == ["shoal.server.worker", queue]:
            return child
    return None


def command_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def sleeper(shoal, seconds):
    """A job or a scorer is held by a long sleep, which its length names, until a test kills that."""
    return next((each for each in processes_of(shoal) if command_of(each) == ["sleep", str(seconds)]), None)


def kill_worker(shoal, queue):
    """Return it and all that it had started, none of which may live on."""
    worker = until(lambda: worker_of(shoal, queue))
    doomed = [worker, *worker.children(recursive=True)]
    worker.kill()
    return doomed


def assert_sound(shoal, user, *, accepted, doomed=(), lost=(), home=None, seconds=120):
    """`accepted` has each branch's last accepted commit, and `lost` the branches whose job the server gave up."""
    clone = user.clone()

    def refs():
        lines = clone.git("ls-remote", "--heads", "origin").splitlines()
        return {ref.removeprefix("refs/heads/"): sha for sha, ref in map(str.split, lines)}

    def routes():
        return {"main": user.get("main/")} | {route["branch"]: route for route in every(user, "routes/")}

    until(lambda: is_at_rest(user) and refs() == {name: row["head"] for name, row in routes().items()}, seconds)
    until(lambda: is_at_rest(user), seconds)
    rows = routes()
    assert {branch: rows[branch]["head"] for branch in accepted} == accepted
    for branch, row in rows.items():
        if branch in lost:
            assert (row["job"]["state"], row["job"]["fault"]) == ("failed", "server"), row
        else:
            assert row["check"]["verdict"] in ("passed", "failed"), user.get(f"checks/{row['check']['id']}/hidden/")
            assert branch == "main" or row["author"], row

    ran = {job["id"] for job in every(user, "jobs/", state="succeeded")}
    until(lambda: {check["job"] for check in every(user, "checks/")} == ran, seconds)
    checks = every(user, "checks/")
    assert set(Counter((check["job"], check["verifier"]["version"]) for check in checks).values()) == {1}
    told = sorted(event["data"]["check"] for event in user.events("check.finished"))
    assert told == sorted(check["id"] for check in checks)

    until(lambda: not any(map(is_alive, doomed)))
    until(lambda: not until(lambda: worker_of(shoal, "jobs")).children())
    # One verifier process waits for the next check.
    until(lambda: len(until(lambda: worker_of(shoal, "checks")).children()) <= 1)
    home = home or shoal.home
    until(lambda: [each.name.split("-")[1] for each in (home / "scratch").iterdir()] in ([], ["verifier"]))
    until(lambda: not [*home.glob("repositories/*/refs/**/*.lock"), *home.glob("repositories/*/objects/tmp_*")])
    assert user.get("/healthz") == {"status": "ok"}
