"""Pages and a push on a benchmark with 10,000 routes, beside one with a tenth of that."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import PIPE
from urllib.parse import urlencode

from shoal.core.paths import BUNDLE
from tests.bench.stacks import each_stack
from tests.support.process import Shoal
from tests.support.users import until

SIZES, REQUESTS, DOWNLOADS, PUSHES = (1_000, 10_000), 60, 20, 9
SLUG = "perturbation-practice"
API = f"/api/v1/benchmarks/{SLUG}/"


@contextmanager
def crowded(folder, settings, routes):
    """Start filling a site, and give a function that serves it once it is full."""
    with Shoal(folder, SHOAL_RATE_LIMITS="off", **settings) as shoal:
        admin = shoal.start().add_user("admin", SLUG, "--admin")
        shoal.run("benchmark", "prepare", shutil.copytree(BUNDLE / "benchmarks" / SLUG, folder / SLUG))
        shoal.publish(folder / SLUG, admin)
        until(lambda: admin.get("main/")["check"])
        shoal.stop()
        command = [sys.executable, "-m", "tests.bench.crowding", str(routes)]
        with subprocess.Popen(command, env=shoal.environment, stdin=PIPE, stdout=PIPE, text=True) as crowd:

            def new_check():
                print(file=crowd.stdin, flush=True)
                assert crowd.stdout.readline() == "checked\n"

            def serve():
                assert crowd.stdout.readline() == "filled\n"
                shoal.start("serve", "--no-workers")
                return admin, shoal.user("visitor", None, SLUG), new_check, routes

            yield serve


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def first_byte(visitor, path):
    began = time.perf_counter()
    with visitor.http.stream("GET", visitor.page_path(path)) as response:
        chunks = response.raise_for_status().iter_bytes()
        next(chunks)
        return time.perf_counter() - began


def compare(sites):
    """The two sizes take turns, so that both meet the same machine. A check and an event come before each round."""
    row = sites[0][0].get("leaderboard/")["results"][-1]
    column, groups = next(iter(row["groups"].items()))
    pages = {
        "benchmark page": "",
        "board": "board/",
        "leaderboard": "leaderboard/",
        "another sort": f"leaderboard/?sort={next(iter(row['quantities']))}&first=higher",
        "a group": f"leaderboard/?{urlencode({'group': f'{column}={next(iter(groups))}'})}",
        "by method": "leaderboard/?by=method",
        "CSV, a page": "leaderboard.csv?page=1",
        "CSV, first byte": "leaderboard.csv",
        "feed page": "activity.json?after={}",
        "briefing": f"{API}briefing/",
        "search, common": f"{API}search/?q=ridge+alpha",
        "search, rare": f"{API}search/?q=ridge+word19000",
        "search page": "search/?q=kernel",
        "notes": "notes/?q=kernel",
        "lineage": "lineage/",
        "digest": "digest/",
        "a route": "routes/500/",
        "issues": "issues/",
        "jobs": "jobs/",
        "queue": "jobs/?state=queued",
        "suite": "/suites/crowd/",
    }
    times = {(name, routes): [] for name in pages for *_, routes in sites}
    for turn in range(REQUESTS):
        for admin, visitor, new_check, routes in sites:
            new_check()
            admin.post("issues/1/comments/" if turn else "issues/", title="Simulated", body="Simulated")
            for name, path in pages.items():
                if path != "leaderboard.csv":
                    times[name, routes].append(seconds(visitor.page, path.format(routes * turn)))
    # Apart from the others, since the server goes on with the next batch before it finds the reader gone.
    for _ in range(DOWNLOADS):
        for _, visitor, new_check, routes in sites:
            new_check()
            times["CSV, first byte", routes].append(first_byte(visitor, "leaderboard.csv"))
    for name in pages:
        small, large = (1000 * statistics.quantiles(times[name, routes], n=20)[-1] for routes in SIZES)
        first, *later = (1000 * each for each in times[name, SIZES[1]])
        others = f"first {first:.0f} ms, then median {statistics.median(later):.0f} and worst {max(later):.0f}"
        print(f"  {name:15} p95 {small:4.0f} ms, {large:4.0f} ms: {large / small:.2f}×  ({others})")


def push(admin, routes):
    clone, times = admin.clone(), []
    for number in range(PUSHES):
        clone.commit({"attempt.txt": str(number)})
        times.append(seconds(clone.git, "push", "origin", f"@:refs/heads/new-{number}"))
    print(f"  a push beside {routes:,} branches: median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


def main():
    print("1,000 and 10,000 simulated routes, each with 5 checks, 10 notes and 100 events. Targets: 100 ms, 1.5×.")
    for name, new_site in each_stack():
        print(name, flush=True)
        with ExitStack() as stack:
            folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in SIZES]
            # The large one first, since it fills while the other is set up.
            filling = [
                stack.enter_context(crowded(f, new_site(), n)) for f, n in zip(folders, SIZES[::-1], strict=True)
            ]
            compare(sites := [serve() for serve in reversed(filling)])
            for admin, visitor, _, routes in sites:
                print(f"  the whole CSV of {routes:,} routes: {seconds(visitor.page, 'leaderboard.csv'):.1f} s")
                push(admin, routes)
