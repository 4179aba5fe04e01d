"""Scripted agents read, claim and push on a real server, which is backed up meanwhile; then again with workers killed.

AGENTS, LOAD_SECONDS and PUSH_EVERY shorten it. ONLY_ROUND picks rounds: calm, kills, or released for the first
release with no kills.
"""

import os
import random
import re
import sqlite3
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import psycopg

from tests.bench.released import COMMIT, released
from tests.bench.stacks import each_stack
from tests.support import sums
from tests.support.process import Shoal
from tests.support.soundness import assert_sound, every, is_at_rest, kill_worker, processes_of
from tests.support.users import until

AGENTS = int(os.environ.get("AGENTS", 100))
SECONDS = float(os.environ.get("LOAD_SECONDS", 300))
PUSH_EVERY = float(os.environ.get("PUSH_EVERY", 30))
AGENTS_PER_PERSON, KILL_EVERY, DRAIN_SECONDS = 5, 15, 1800


class Agent:
    def __init__(self, user, admin):
        self.user, self.clone, self.pushes, self.reads = user, user.clone(), [], []
        self.issue = admin.post("issues/", title=f"Work for {user.name}").json()["number"]
        self.branch = f"{self.issue}-{user.name}"
        self.ref, self.refusals = f"refs/heads/{self.branch}", 0

    def run(self, start, end):
        while start < end:
            time.sleep(max(0, start - time.monotonic()))
            self.take_turn()
            start += PUSH_EVERY

    def take_turn(self):
        """Any answer but a success, so any 5xx, raises. A push that is told to wait does so, on its own time."""
        began = time.monotonic()
        self.user.get("briefing/")
        self.reads.append(time.monotonic() - began)
        self.user.post(f"issues/{self.issue}/claim/").raise_for_status()
        turn = len(self.pushes)
        self.head = self.clone.commit({"a.txt": f"{20 + (self.issue + turn) % 50}\n", "by": f"{self.branch} {turn}"})
        began = time.monotonic()
        while told := re.search(r"Try again in (\d+) s", said := self.clone.tried("push", "origin", f"@:{self.ref}")):
            self.refusals += 1
            time.sleep(int(told[1]))
        self.pushes.append(time.monotonic() - began)
        assert "remote: Route" in said, said


def enrol(shoal, admin, count=AGENTS):
    people = [shoal.add_user(f"person-{n}", "sums") for n in range(-(-count // AGENTS_PER_PERSON))]
    tokens = [
        people[n % len(people)].post("/api/v1/agents/", name=f"scripted-{n}").json()["token"] for n in range(count)
    ]
    return [Agent(shoal.user(f"scripted-{n}", token, "sums"), admin) for n, token in enumerate(tokens)]


def follow(reader, stop):
    seen = []
    while (page := reader.feed(after=seen[-1] if seen else 0, wait=1))["events"] or not stop.is_set():
        seen += [event["id"] for event in page["events"]]
    return seen + [event["id"] for event in reader.feed(after=seen[-1])["events"]]


def logged_ids(shoal):
    url = shoal.environment.get("DATABASE_URL")
    with closing(psycopg.connect(url) if url else sqlite3.connect(shoal.home / "shoal.sqlite3")) as database:
        return [number for (number,) in database.execute("SELECT id FROM activity_event ORDER BY id")]


def kill_at_random(shoal, end):
    chance, doomed, count = random.Random(0), [], 0
    while time.monotonic() + (pause := chance.uniform(0.5, 1.5) * KILL_EVERY) < end:
        time.sleep(pause)
        doomed += kill_worker(shoal, ("jobs", "checks")[count % 2])
        count += 1
    return doomed, count


def back_up(shoal, admin, at):
    """Return the checks that existed before it began, all of which it must hold."""
    time.sleep(max(0, at - time.monotonic()))
    before = {check["id"] for check in every(admin, "checks/")}
    shoal.run("admin", "backup", shoal.folder / "backup")
    return before


def assert_restores(source, admin, new_site, before):
    (source.folder / "copy").mkdir()
    with Shoal(source.folder / "copy", **new_site()) as copy:
        copy.run("admin", "restore", source.folder / "backup")
        copy.run("admin", "fsck")
        reader = copy.start("serve", "--no-workers").user("admin", admin.token, "sums")
        originals = {check["id"]: check for check in every(admin, "checks/")}
        checks = every(reader, "checks/")
        assert before <= {check["id"] for check in checks}
        for check in checks:
            assert {**check, "url": ""} == {**originals[check["id"]], "url": ""}
            output = f"jobs/{check['job']}/outputs/answer.txt"
            ours, theirs = (each.request("GET", output).raise_for_status().content for each in (reader, admin))
            assert ours == theirs
        clone, original = reader.clone(), admin.clone()
        clone.git("fsck", "--full")
        assert clone.head == original.head
        for route in every(reader, "routes/"):  # The source's branches have moved on since.
            clone.git("merge-base", "--is-ancestor", route["head"], f"origin/{route['branch']}")
            original.git("merge-base", "--is-ancestor", route["head"], f"origin/{route['branch']}")
    return len(checks)


def cpu_seconds(shoal):
    """Of Shoal's processes, with their gits and sandboxes, living or ended. Services and agents are left out."""
    total = 0
    for process in (psutil.Process(shoal.process.pid), *processes_of(shoal)):
        try:
            total += sum(process.cpu_times()[:4])
        except psutil.NoSuchProcess:
            continue
    return total


def spread(seconds):
    return f"median {statistics.median(seconds):.2f} s, p95 {statistics.quantiles(seconds, n=20)[-1]:.2f} s"


def one_round(shoal, new_site, *, kills):
    admin = shoal.start().add_user("admin", "sums", "--admin")
    shoal.publish(sums.write(shoal.folder / "sums", sums.FILES), admin)
    agents, stop = enrol(shoal, admin), threading.Event()
    cpu, start = cpu_seconds(shoal), time.monotonic()
    end = start + SECONDS
    with ThreadPoolExecutor(AGENTS + 3) as pool:
        following = pool.submit(follow, shoal.user("follower", None, "sums"), stop)
        try:
            working = [pool.submit(each.run, start + n * PUSH_EVERY / AGENTS, end) for n, each in enumerate(agents)]
            backing_up = pool.submit(back_up, shoal, admin, start + SECONDS / 2)
            killing = pool.submit(kill_at_random, shoal, end if kills else start)
            for each in working:
                each.result()
            pushed = time.monotonic()
            until(lambda: time.sleep(0.5) or is_at_rest(admin), DRAIN_SECONDS)
            drained, cpu = time.monotonic() - pushed, cpu_seconds(shoal) - cpu
            doomed, count = killing.result()
            assert_sound(shoal, admin, accepted={each.branch: each.head for each in agents}, doomed=doomed)
        except Exception:
            print(*shoal.printed[-200:], sep="")
            raise
        finally:
            stop.set()
    seen, pushes = following.result(), [seconds for each in agents for seconds in each.pushes]
    assert seen == logged_ids(shoal) == list(range(1, len(seen) + 1))
    assert len(admin.events("route.pushed")) == len(pushes)
    assert not every(admin, "jobs/", state="failed")
    errors = [line for line in shoal.printed if "locked" in line or ("ERROR" in line and "status -9" not in line)]
    assert not errors, "".join(shoal.printed)
    ran, overtaken = (len(every(admin, "jobs/", state=state)) for state in ("succeeded", "cancelled"))
    print(f"  {f'With {count} workers killed' if kills else 'With no worker killed'}")
    print(f"    {len(pushes)} pushes, {ran - 1} checked, {overtaken} overtaken in the queue, {len(seen)} events")
    print(f"    pushing took  {pushed - start:.0f} s")
    print(f"    git push      {spread(pushes)}, {sum(each.refusals for each in agents)} told to wait")
    print(f"    a read        {spread([seconds for each in agents for seconds in each.reads])}")
    print(f"    drained in    {drained:.1f} s")
    if not kills:  # A killed worker's sandboxes take their CPU time with them.
        print(f"    CPU per push  {cpu / len(pushes):.2f} s", flush=True)
    print(f"    restored      {assert_restores(shoal, admin, new_site, backing_up.result())} checks, all the same")


def main():
    print(f"{AGENTS} scripted agents each read, claim and push every {PUSH_EVERY:g} s for {SECONDS:g} s")
    print("Targets for a push: a median under 1 s, and a p95 under 3 s.")
    with released() as first:
        for name, new_site in each_stack():
            for round_ in os.environ.get("ONLY_ROUND", "calm kills released").split():
                print(f"{name}, at {COMMIT}" if round_ == "released" else name, flush=True)
                settings = partial(_with, new_site, first if round_ == "released" else {})
                with tempfile.TemporaryDirectory() as scratch, Shoal(Path(scratch), **settings()) as shoal:
                    one_round(shoal, settings, kills=round_ == "kills")


def _with(new_site, variables):
    return new_site() | variables
