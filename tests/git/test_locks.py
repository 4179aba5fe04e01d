import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from shoal.git.repository import Repository
from tests.support.users import until


def test_branches_share_the_lock_and_whoever_wants_all_of_it_goes_before_later_ones(tmp_path):
    repository, order, leave = Repository(tmp_path / "a.git"), [], threading.Event()

    def enter(branch):
        with repository.locked(branch):
            order.append(branch)
            leave.wait(60)

    def waiting():
        files = [f":{path.stat().st_ino} " for path in repository.locks.glob("*")]
        lines = Path("/proc/locks").read_text().splitlines()
        return sum("->" in line and any(each in line for each in files) for line in lines)

    with ThreadPoolExecutor(5) as pool:
        for count, branch in enumerate(["one", "two", "one", None, "three"], 1):
            pool.submit(enter, branch)
            until(lambda: len(order) + waiting() == count)  # noqa: B023
        assert order == ["one", "two"]
        leave.set()
    assert order == ["one", "two", "one", None, "three"]
