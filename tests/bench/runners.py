"""What a runner costs: time beside the server's own worker, traffic, memory for large outputs, and idle ones."""

import os
import statistics
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.bench.push_to_verdict import one_push
from tests.support import sums
from tests.support.process import Shoal
from tests.support.runners import ByHand, Cable, start_runner
from tests.support.users import until

MB = 1 << 20
PUSHES, DATA_MB, IDLE = 15, 100, 200
# Two rounds of held requests.
IDLE_SECONDS = 100


def board(shoal, slug, files):
    """An admin and its clone, on a benchmark whose main has been checked."""
    folder = sums.write(shoal.folder / slug, {**sums.FILES, "data/large": os.urandom(DATA_MB * MB)})
    sums.edit(folder, "benchmark.toml", '"sums"', f'"{slug}"')
    shoal.publish(folder, admin := shoal.add_user(slug, slug, "--admin"))
    until(lambda: admin.get("main/")["check"])
    clone = admin.clone()
    clone.commit({"run.sh": 'cat a.txt > "$SHOAL_OUTPUT/answer.txt"', "a.txt": "60", **files})
    return admin, clone


def token_of(shoal, name, *options):
    return shoal.run("admin", "add-runner", name, *options).stdout.splitlines()[-1]


@contextmanager
def peaks(*processes):
    """The most memory that each has had, in MB, once the block has ended."""
    found, done = [0.0] * len(processes), threading.Event()

    def watch():
        while not done.wait(0.01):
            found[:] = [max(most, each.memory_info().rss / MB) for most, each in zip(found, processes, strict=True)]

    (thread := threading.Thread(target=watch)).start()
    try:
        yield found
    finally:
        done.set()
        thread.join()


def share_of_a_core(server, seconds):
    def spent():
        return sum(sum(each.cpu_times()[:2]) for each in (server, *server.children()))

    before = spent()
    time.sleep(seconds)
    return (spent() - before) / seconds


def keep_asking(machine):
    with suppress(httpx.TransportError):
        while machine.ask(wait=True).status_code == 204:
            pass


def main():
    with tempfile.TemporaryDirectory() as scratch, Shoal(Path(scratch), SHOAL_RATE_LIMITS="off") as shoal:
        here, there = board(shoal.start(), "here", {}), board(shoal, "there", {"shoal.toml": 'labels = ["far"]'})
        server, token = psutil.Process(shoal.process.pid), token_of(shoal, "box", "--benchmark", "there")
        print(f"A runner on loopback, with {DATA_MB} MB of data")
        with (
            Cable(shoal.url, keeps=False) as cable,
            start_runner(shoal.folder / "box", cable.url, token, "--label", "far"),
        ):
            for name in ("first", "second"):
                before = cable.bytes["down"]
                one_push(*there, name)
                print(f"  its {name} job downloads {(cable.bytes['down'] - before) / MB:.2f} MB")

        with start_runner(shoal.folder / "box", shoal.url, token, "--label", "far") as runner:
            rounds = [[one_push(*each, number)[2] for each in (here, there)] for number in range(PUSHES + 1)][1:]
            local, remote = (statistics.median(times) for times in zip(*rounds, strict=True))
            print(f"  push to verdict, less the job's run: {local:.2f} s on the server, {remote:.2f} s on the runner")
            print(f"  the runner adds {remote - local:.2f} s  (median of {PUSHES}; target: under 0.5 s)")

            admin, resting = there[0], server.memory_info().rss / MB
            with peaks(psutil.Process(runner.process.pid), server) as most:
                command = 'head -c 1073741824 /dev/urandom > "$SHOAL_OUTPUT/large"'
                job = admin.post("routes/1/explore/", command=command).json()["id"]
                runner.expect(f"Job {job} succeeded")
            assert admin.get(f"jobs/{job}/")["outputs"][0]["size"] == 1024 * MB
            print(
                f"  1 GB of outputs: the runner peaks at {most[0]:.0f} MB, and the server at {most[1]:.0f} MB, "
                f"from {resting:.0f} MB  (target: under 200 MB)"
            )

        alone = share_of_a_core(server, IDLE_SECONDS / 2)
        for number in range(IDLE):
            secret = admin.post("/api/v1/runners/", name=f"idle-{number}", trusted=True).json()["token"]
            threading.Thread(target=keep_asking, args=(ByHand(shoal.url, secret),), daemon=True).start()
        until(lambda: sum(each["state"] == "online" for each in admin.get("/api/v1/runners/")["runners"]) == IDLE)
        crowd = share_of_a_core(server, IDLE_SECONDS)
        print(f"  an idle server takes {alone:.1%} of a core, and {crowd:.1%} with {IDLE} idle runners")
        print(f"  they cost {crowd - alone:.1%}  (target: under 5 %)")
