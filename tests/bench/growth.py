"""What an agent's turn costs each part of a site on PostgreSQL, Redis and S3, with more processes, and with runners.

A turn reads the briefing, claims an issue, and pushes a trivial job, which is run and checked.
"""

import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import psycopg

from tests.bench import many_agents
from tests.bench.runners import token_of
from tests.support import services, sums
from tests.support.process import Shoal
from tests.support.runners import start_runner
from tests.support.users import until

AGENTS, TURNS, ALONE = 20, 4, 20
# Web processes, machines with a worker for each queue, and runners.
SHAPES = ((1, 1, 0), (2, 2, 0), (4, 4, 0), (2, 1, 8))
SERVICES = {"postgres": "PostgreSQL", "redis-server": "Redis", "weed": "S3"}


def family(process):
    return [process, *process.children(recursive=True)]


def used(parts):
    """By part, the CPU seconds of its processes, living or ended."""
    total = Counter()
    for name, roots in parts.items():
        for process in (each for root in roots for each in family(root)):
            with suppress(psutil.NoSuchProcess):
                total[name] += sum(process.cpu_times()[:4])
    return total


def megabytes(roots):
    total = 0
    for process in (each for root in roots for each in family(root)):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total >> 20


class Checks:
    def __init__(self, admin):
        self.admin, self.cursor = admin, 0

    def wait_for(self, count):
        while count > 0:
            page = self.admin.feed(after=self.cursor, wait=50, type="check.finished")
            assert page["events"], "No check came."
            self.cursor, count = page["cursor"], count - len(page["events"])


def together(agents, checks, turns):
    """Each agent's next turn waits for the verdicts of all, so that no push is overtaken."""
    with ThreadPoolExecutor(len(agents)) as pool:
        for _ in range(turns):
            list(pool.map(many_agents.Agent.take_turn, agents))
            checks.wait_for(len(agents))


def in_the_database(database, work):
    """The seconds of its queries and open transactions, most of which hold the benchmark's row."""

    def so_far():
        time.sleep(11)  # An idle connection reports its figures at most this late.
        asked = "SELECT active_time + idle_in_transaction_time FROM pg_stat_database WHERE datname = current_database()"
        return database.execute(asked).fetchone()[0] / 1000

    before = so_far()
    work()
    return so_far() - before


def measure(folder, variables, web, machines, runners):
    with ExitStack() as stack:
        shoal = stack.enter_context(Shoal(folder, **services.new_site(variables), SHOAL_JOB_SLOTS="2"))
        admin = shoal.start("serve", "--no-workers", "--processes", web).add_user("admin", "sums", "--admin")
        queues = ["--queue", "checks"] * bool(runners)
        workers = [stack.enter_context(shoal.elsewhere(f"worker-{n}")).work(*queues) for n in range(machines)]
        token = runners and token_of(shoal, "farm")
        boxes = [stack.enter_context(start_runner(folder / f"box-{n}", shoal.url, token)) for n in range(runners)]
        shoal.publish(sums.write(folder / "sums", sums.FILES), admin)
        until(lambda: admin.get("main/")["check"])
        agents, checks = many_agents.enrol(shoal, admin, AGENTS), Checks(admin)
        checks.wait_for(1)
        parts = {
            name: [psutil.Process(each.process.pid) for each in members]
            for name, members in {"web": [shoal], "workers": workers, "runners": boxes}.items()
        }
        parts |= {SERVICES[each.name()]: [each] for each in psutil.Process().children() if each.name() in SERVICES}
        database = stack.enter_context(psycopg.connect(shoal.environment["DATABASE_URL"], autocommit=True))

        together(agents, checks, 1)
        before, began = used(parts), time.monotonic()
        together(agents, checks, TURNS)
        seconds, spent = time.monotonic() - began, used(parts) - before
        sessions = database.execute("SELECT pid FROM pg_stat_activity WHERE datname = current_database()").fetchall()
        turns = AGENTS * TURNS
        print(f"{web} web, {machines} worker machines, {runners} runners: {turns / seconds:.1f} turns a second")
        print("  CPU ms a turn:", ", ".join(f"{name} {1000 * each / turns:.0f}" for name, each in spent.items()))
        print("  MB:", ", ".join(f"{name} {megabytes(parts[name])}" for name in ("web", "workers", "runners")), end="")
        print(f"; {len(sessions) - 1} connections", flush=True)
        if (web, runners) == (1, 0):
            busy = in_the_database(database, lambda: together(agents[:1], checks, ALONE))
            print(f"  a turn alone spends {1000 * busy / ALONE:.0f} ms in queries and transactions")


def main():
    if absent := services.missing():
        print(f"Growth is left out, for want of {', '.join(absent)}.")
        return
    print(f"{AGENTS} scripted agents each take {TURNS} turns at once, on PostgreSQL, Redis and S3")
    with services.stack() as variables:
        for shape in SHAPES:
            with tempfile.TemporaryDirectory() as scratch:
                measure(Path(scratch), variables, *shape)
