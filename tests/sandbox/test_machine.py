import psutil
import pytest

from shoal.sandbox import Ending, machine
from tests.support import sums

MB = 1 << 20


@pytest.fixture
def pretend(tmp_path, monkeypatch):
    """Stand a folder in for /proc, and another for one hierarchy of control groups."""

    def pretend(membership, system, files, root="/"):
        point = str(tmp_path / "the groups").replace(" ", r"\040")
        mounts = f"22 1 8:1 / / rw - ext4 /dev/sda1 rw\n35 22 0:30 {root} {point} rw shared:9 - {system}\n"
        sums.write(tmp_path / "proc", {"self/cgroup": f"{membership}\n", "self/mountinfo": mounts})
        monkeypatch.setattr(machine, "PROC", tmp_path / "proc")
        return sums.write(tmp_path / "the groups", files)

    return pretend


V1, V2 = "cgroup cgroup rw,memory", "cgroup2 cgroup2 rw"


@pytest.mark.parametrize(
    ("membership", "system", "root", "files"),
    [
        ("0::/", V2, "/", {"memory.max": f"{64 * MB}\n"}),
        ("0::/a.slice/b", V2, "/", {"a.slice/memory.max": f"{64 * MB}\n", "a.slice/b/memory.max": "max\n"}),
        ("0::/b", V2, "/", {"b/memory.high": f"{64 * MB}\n", "b/memory.max": f"{99 * MB}\n", "c/memory.max": "1"}),
        ("4:memory:/docker/abc\n0::/", V1, "/docker/abc", {"memory.limit_in_bytes": f"{64 * MB}\n"}),
        ("4:memory:/b", V1, "/", {"b/memory.stat": f"rss 1\nhierarchical_memory_limit {64 * MB}\n"}),
    ],
    ids=["container", "ancestor", "MemoryHigh", "version 1", "unseen ancestor"],
)
def test_the_tightest_limit_above_this_process_is_its_memory(pretend, membership, system, root, files):
    pretend(membership, system, files, root)
    assert machine.memory_bytes() == 64 * MB


def test_with_no_limit_the_memory_is_the_machines(pretend):
    pretend("4:memory:/", V1, {"memory.limit_in_bytes": "9223372036854771712\n"})
    assert machine.memory_bytes() == psutil.virtual_memory().total


def test_a_quota_of_processor_time_bounds_the_cores(pretend, monkeypatch):
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(64), raising=False)
    pretend("0::/a/b", V2, {"a/cpu.max": "250000 100000\n", "a/b/cpu.max": "max 100000\n"})
    assert machine.cores() == 3


@pytest.mark.parametrize(("status", "ending"), [(1, Ending.KILLED), (0, Ending.EXITED)])
def test_a_failure_while_the_kernel_killed_for_memory_is_not_the_commands_own(bench, pretend, status, ending):
    groups = pretend("0::/", V2, {"memory.events": "oom 7\noom_kill 7\n"})
    running = bench.start(["sh", "-c", f"read _; exit {status}"])
    sums.write(groups, {"memory.events": "oom 8\noom_kill 8\n"})
    outcome = running.wait()
    assert (outcome.ending, outcome.memory_ran_out) == (ending, True)


@pytest.mark.parametrize("how", ["kill", "terminate"])
@pytest.mark.parametrize("script", ["exec sleep 60", "sleep 60 || exit"])
def test_a_kill_from_outside_is_told_from_an_exit(bench, script, how):
    running = bench.start(["sh", "-c", script])
    bench.until(lambda: "sleep" in bench.processes())
    for process in psutil.Process().children(recursive=True):
        if process.name() == "sleep" and process.environ().get("TAG") == bench.tag:
            getattr(process, how)()
    assert running.wait().ending is Ending.KILLED


@pytest.mark.parametrize(
    ("script", "status"), [("exit 137", 137), ("kill -SEGV $$", 139), ("timeout .01 sleep 9", 124)]
)
def test_a_commands_own_failure_stays_its_own(bench, script, status):
    assert bench.sh(script).exit_code == status
