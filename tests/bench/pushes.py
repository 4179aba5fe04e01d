"""What trivial pushes cost: one at a time, forty at once, and an adoption among 300, beside the first release."""

import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tests.bench.many_agents import cpu_seconds
from tests.bench.released import COMMIT, released
from tests.support import sums
from tests.support.process import Shoal
from tests.support.soundness import every

SINGLE, AT_ONCE, OPEN, ROUNDS = 30, 40, 300, 3


class Site:
    """Reading the feed is all that it asks while something is measured."""

    def __init__(self, shoal):
        self.shoal, self.admin = shoal, shoal.start().add_user("admin", "sums", "--admin")
        shoal.publish(sums.write(shoal.folder / "sums", sums.FILES), self.admin)
        self.clone, self.cursor, self.turn = self.admin.clone(), 0, 0
        self.wait_for("check.finished")

    def wait_for(self, kind, count=1):
        while count > 0:
            page = self.admin.feed(after=self.cursor, wait=30, type=kind)
            assert page["events"], f"No {kind} came."
            self.cursor = page["cursor"]
            count -= sum(event["type"] == kind for event in page["events"])

    def commit(self, number=None):
        """A child of main, and where to push it."""
        self.turn += 1
        self.clone.git("checkout", "--detach", "origin/main")
        files = {"a.txt": f"{number}\n"} if number else {f"b{self.turn}.txt": f"{self.turn % 30}\n"}
        return f"{self.clone.commit(files | {f'by-{self.turn}': ''})}:refs/heads/try-{self.turn}"


def one_at_a_time(sites):
    spent = dict.fromkeys(sites, 0.0)
    for turn in range(ROUNDS + 1):
        for name, site in sites.items():
            pushes = [site.commit() for _ in range(SINGLE // ROUNDS)]
            before = cpu_seconds(site.shoal)
            for each in pushes:
                site.clone.git("push", "origin", each)
                site.wait_for("check.finished")
            time.sleep(1)  # For what follows a check.
            spent[name] += (cpu_seconds(site.shoal) - before) / SINGLE if turn else 0
    old, new = spent.values()
    print(f"CPU of a push, its job and its check: {old:.3f} s at {COMMIT}, {new:.3f} s now: {new / old:.2f}×")
    print("  Target: 0.33×.")


def together(site, remote, pushes):
    began = time.perf_counter()
    with ThreadPoolExecutor(len(pushes)) as pool:
        list(pool.map(lambda each: site.clone.git("push", remote, each), pushes))
    return time.perf_counter() - began


def at_once(sites):
    print(f"{AT_ONCE} pushes at once, beside the same to a bare repository. Targets: 5× pushed, 10× checked.")
    for name, site in sites.items():
        bare, rounds = site.shoal.folder / "bare.git", []
        subprocess.run(["git", "clone", "--quiet", "--bare", site.clone.folder, bare], check=True)
        for _ in range(ROUNDS):
            pushes = [site.commit() for _ in range(AT_ONCE)]
            plain, began = together(site, bare, pushes), time.perf_counter()
            pushed = together(site, "origin", pushes)
            site.wait_for("check.finished", AT_ONCE)
            rounds.append((plain, pushed, time.perf_counter() - began))
        plain, pushed, checked = map(statistics.median, zip(*rounds, strict=True))
        print(f"  {name:8} bare {plain:.2f} s, pushed {pushed:.2f} s ({pushed / plain:.1f}×), ", end="")
        print(f"checked {checked:.2f} s ({checked / plain:.1f}×)")


def adoption(sites):
    """Every open route changes the line that the adopted one changes. It is settled when each has been told."""
    seconds = {}
    for name, site in sites.items():
        pushes = [site.commit(100 + number) for number in range(OPEN)]
        for start in range(0, OPEN, 20):
            site.clone.git("push", "--push-option", "no-job", "origin", *pushes[start : start + 20])
        site.clone.git("push", "origin", site.commit(70))
        site.wait_for("check.finished")
        time.sleep(10)  # Until the new routes have been tried against the old main.
        began = time.perf_counter()
        site.admin.adopt(f"try-{site.turn}").raise_for_status()
        site.wait_for("route.conflicted", OPEN)
        seconds[name] = time.perf_counter() - began
        assert sum(bool(route["conflicts"]) for route in every(site.admin, "routes/")) == OPEN
    old, new = seconds.values()
    print(f"An adoption that {OPEN} routes conflict with: {old:.2f} s at {COMMIT}, {new:.2f} s now: {new / old:.2f}×")
    print("  Target: 0.2×.")


def main():
    parts = {part.__name__: part for part in (one_at_a_time, at_once, adoption)}
    with released() as variables:
        for part in [parts[name] for name in os.environ.get("ONLY_PART", " ".join(parts)).split()]:
            with ExitStack() as stack:
                sites = {}
                for name, settings in {COMMIT: variables, "now": {}}.items():
                    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                    sites[name] = Site(stack.enter_context(Shoal(folder, SHOAL_DAILY_CHECKS="1000", **settings)))
                part(sites)
