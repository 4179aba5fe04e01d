"""Timing Shoal beside a peer, in one run and on one thread each."""

import json
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

DRIVERS = Path(__file__).parent / "drivers"
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RCPP_PARALLEL_NUM_THREADS"], "1"
)


@dataclass(frozen=True)
class Run:
    name: str
    wall: float
    cpu: float
    values: dict[str, float]


def timed(name, work, rounds):
    """The medians of `rounds` calls of `work`, which returns its values."""
    walls, cpus = [], []
    with threadpool_limits(1):
        for _ in range(rounds):
            wall, cpu = time.perf_counter(), time.process_time()
            values = work()
            walls.append(time.perf_counter() - wall)
            cpus.append(time.process_time() - cpu)
    return Run(name, statistics.median(walls), statistics.median(cpus), values)


def checkout(variable, landmark):
    """The folder that `variable` names, or None. A wrong one ends the run, so that no loop passes for the peer."""
    if not (folder := os.environ.get(variable)):
        print(f"{variable} is not set, so the peer is a plain scipy loop, to which no target applies.")
        return None
    if not (Path(folder) / landmark).exists():
        raise SystemExit(f"{variable} is not the peer's checkout: {folder} has no {landmark}.")
    return Path(folder).resolve()


def named(title, folder):
    commit = subprocess.run(["git", "-C", folder, "rev-parse", "--short=7", "HEAD"], capture_output=True, text=True)
    return f"{title} {commit.stdout.strip()}".strip()


def printed_by(*command):
    """The JSON on the last line that a fresh process prints."""
    try:
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=os.environ | ONE_THREAD)
    except OSError as error:
        raise SystemExit(f"{command[0]} cannot be started: {error.strerror}.") from error
    if done.returncode:
        raise SystemExit(f"{command[0]} {command[1]} failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def report(ours, peer, *, tolerance, target):
    assert ours.values.keys() == peer.values.keys()
    gaps = [abs(value - peer.values[name]) for name, value in ours.values.items()]
    assert all(gap <= tolerance for gap in gaps), f"The values differ:\n{ours}\n{peer}"
    for run in (peer, ours):
        print(f"  {run.name:<24}{run.wall:8.3f} s wall {run.cpu:8.3f} s CPU")
    aim = f"  (target: {target}×)" if target else ""
    print(f"  {'faster by':<24}{peer.wall / ours.wall:8.1f} × wall {peer.cpu / ours.cpu:8.1f} × CPU{aim}")
    print(f"  the {len(gaps)} values agree within {max(gaps):.0e}", flush=True)
