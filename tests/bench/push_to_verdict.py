"""Shoal's own share of the time from the end of `git push` to the verdict in the feed."""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import tomlkit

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


def started(shoal, folder, slug, sealed):
    """An agent and its clone, on a copy of the benchmark where ridge has had its answers, so that it asks nothing."""
    copy = shutil.copytree(folder, shoal.folder / slug, copy_function=shutil.copyfile)
    toml = tomlkit.parse((copy / "benchmark.toml").read_text())
    toml["slug"], toml["verifier"]["sealed"] = slug, sealed
    (copy / "benchmark.toml").write_text(tomlkit.dumps(toml))
    agent = shoal.add_user(slug, slug, "--admin")
    shoal.publish(copy, agent)
    until(lambda: agent.get("main/")["check"])
    clone = agent.clone()
    clone.commit({"run.py": (PRACTICE / "examples/ridge.py").read_text()})
    one_push(agent, clone, "first")
    until(lambda: agent.route("ridge")["confirmation"] != "pending")
    return agent, clone


def main():
    with tempfile.TemporaryDirectory() as scratch, Shoal(Path(scratch)) as shoal:
        folder = benchmark_folder(shoal)
        boards = [started(shoal.start(), folder, "whole", False), started(shoal, folder, "parted", True)]
        rounds = [[one_push(*board, number) for board in boards] for number in range(PUSHES)]
    print(f"Push to verdict on {folder.name}, medians of {PUSHES} pushes of a ridge regression")
    for name, times in zip(("Nothing sealed", "A part sealed"), zip(*rounds, strict=True), strict=True):
        pushes, runs, overheads = zip(*times, strict=True)
        overhead, run = statistics.median(overheads), statistics.median(runs)
        print(name)
        print(f"  git push itself     {statistics.median(pushes):5.2f} s")
        print(f"  the job's own run   {run:5.2f} s")
        print(
            f"  Shoal's overhead    {overhead:5.2f} s  (worst {max(overheads):.2f} s; target: a median of at most 1 s)"
        )
        print(f"  overhead / job      {overhead / run:5.2f}")
