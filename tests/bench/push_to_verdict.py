"""Shoal's own share of the time from the end of `git push` to the verdict in the feed."""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from shoal.core.paths import BUNDLE
from tests.support.process import Shoal
from tests.support.users import until

PUSHES = 15
PRACTICE = BUNDLE / "benchmarks/perturbation-practice"


def benchmark_folder(shoal):
    if reference := os.environ.get("SHOAL_REFERENCE"):
        return Path(reference).resolve() / "benchmarks/op3-pbmc"
    print("SHOAL_REFERENCE is not set, so this runs on the simulated practice benchmark, not on op3-pbmc.")
    folder = shutil.copytree(PRACTICE, shoal.folder / PRACTICE.name)
    shoal.run("benchmark", "prepare", folder)
    return folder


def one_push(agent, clone, number):
    """Seconds that `git push` took, that the job ran, and that Shoal added after the push."""
    clone.commit({"attempt.txt": str(number)})
    cursor = agent.feed()["cursor"]
    began = time.perf_counter()
    clone.git("push", "origin", "@:refs/heads/ridge")
    pushed = time.perf_counter()
    seen = {}
    while "check.finished" not in seen:
        page = agent.feed(after=cursor, wait=60)
        assert page["events"], "No verdict came."
        seen |= {event["type"]: event["data"] for event in page["events"]}
        cursor = page["cursor"]
    waited, ran = time.perf_counter() - pushed, seen["job.finished"]["seconds"]
    assert seen["check.finished"]["verdict"] == "passed"
    return pushed - began, ran, waited - ran


def main():
    with tempfile.TemporaryDirectory() as scratch, Shoal(Path(scratch)) as shoal:
        folder = benchmark_folder(shoal)
        agent = shoal.start().add_user("admin", folder.name, "--admin")
        shoal.publish(folder, agent)
        until(lambda: agent.get("main/")["check"])
        clone = agent.clone()
        clone.commit({"run.py": (PRACTICE / "examples/ridge.py").read_text()})
        pushes, runs, overheads = zip(*(one_push(agent, clone, number) for number in range(PUSHES)), strict=True)
    overhead, run = statistics.median(overheads), statistics.median(runs)
    print(f"Push to verdict on {folder.name}, medians of {PUSHES} pushes of a ridge regression")
    print(f"  git push itself     {statistics.median(pushes):5.2f} s")
    print(f"  the job's own run   {run:5.2f} s")
    print(f"  Shoal's overhead    {overhead:5.2f} s  (worst {max(overheads):.2f} s; target: a median of at most 1 s)")
    print(f"  overhead / job      {overhead / run:5.2f}")
