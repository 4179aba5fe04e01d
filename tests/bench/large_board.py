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

from shoal.core.paths import BUNDLE
from tests.bench.stacks import each_stack
from tests.support.process import Shoal
from tests.support.users import until

SIZES, REQUESTS, PUSHES = (1_000, 10_000), 100, 9
SLUG = "perturbation-practice"
API = f"/api/v1/benchmarks/{SLUG}/"


@contextmanager
def crowded(folder, settings, routes):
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

            assert crowd.stdout.readline() == "filled\n"
            shoal.start("serve", "--no-workers")
            yield admin, shoal.user("visitor", None, SLUG), new_check, routes


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def compare(sites):
    """The two sizes take turns, so that both meet the same machine. A check and an event come before each round."""
    pages = {
        "benchmark page": "",
        "board": "board/",
        "leaderboard": "leaderboard/",
        "feed page": "activity.json?after={}",
        "briefing": f"{API}briefing/",
        "search, common": f"{API}search/?q=ridge+alpha",
        "search, rare": f"{API}search/?q=ridge+word19000",
        "search page": "search/?q=kernel",
        "notes": "notes/?q=kernel",
        "lineage": "lineage/",
        "digest": "digest/",
    }
    times = {(name, routes): [] for name in pages for *_, routes in sites}
    for turn in range(REQUESTS):
        for admin, visitor, new_check, routes in sites:
            new_check()
            admin.post("issues/1/comments/" if turn else "issues/", title="Simulated", body="Simulated")
            for name, path in pages.items():
                times[name, routes].append(seconds(visitor.page, path.format(routes * turn)))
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
            sites = [stack.enter_context(crowded(f, new_site(), n)) for f, n in zip(folders, SIZES, strict=True)]
            compare(sites)
            for admin, *_, routes in sites:
                push(admin, routes)
