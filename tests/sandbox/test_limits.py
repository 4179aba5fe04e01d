import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from shoal.sandbox import Ending, Limits, Mount, machine

HOLD = "import os, time\nheld = b'x' * ({megabytes} << 20)\n"


def test_nothing_outlives_the_time_limit(bench):
    running = bench.start(["sh", "-c", "trap '' TERM HUP; (setsid sleep 60 &); sleep 60"], wall_s=0.1)
    bench.until(lambda: bench.processes().count("sleep") == 2)
    outcome = running.wait()
    assert (outcome.ending, outcome.exit_code, bench.processes()) == (Ending.TIME, None, [])


def test_wait_can_override_the_time_limit(bench):
    assert bench.start(["sleep", "60"], wall_s=600).wait(wall_s=0.01).ending is Ending.TIME
    assert bench.start(["sleep", "0.05"], wall_s=0.001).wait(wall_s=60).exit_code == 0


def test_memory_is_added_up_over_processes(bench):
    code = "import os; os.fork(); os.fork()\n" + HOLD.format(megabytes=30) + "time.sleep(60)"
    outcome = bench.python(code, memory_mb=100)
    assert outcome.ending is Ending.MEMORY
    assert 100 < outcome.peak_memory_mb < 200


def test_shared_pages_count_once(bench):
    code = HOLD.format(megabytes=60) + "os.fork(); os.fork(); os.write(1, b'.'); time.sleep(60)"
    chunks, looks = [], []

    def looked_three_times():
        looks.append(b"".join(chunks))
        return looks.count(b"....") == 3

    outcome = bench.start([sys.executable, "-c", code], memory_mb=100).wait(chunks.append, looked_three_times)
    assert outcome.ending is Ending.STOPPED
    assert 60 <= outcome.peak_memory_mb < 100


def test_reserved_but_untouched_memory_is_free(bench):
    assert bench.python("import mmap; mmap.mmap(-1, 1 << 30)", memory_mb=50).exit_code == 0


def test_too_many_processes_end_the_command(bench):
    outcome = bench.sh("for i in $(seq 40); do sleep 60 & done; wait", processes=10)
    assert (outcome.ending, bench.processes()) == (Ending.PROCESSES, [])


def test_threads_count_as_processes(bench):
    code = "import threading, time\nfor _ in range(40): threading.Thread(target=time.sleep, args=[60]).start()"
    assert bench.python(code, processes=10).ending is Ending.PROCESSES


def test_sandboxes_do_not_share_an_allowance_of_processes(isolated):
    script = "for i in $(seq 15); do sleep 60 & done; read _"
    crowd = [isolated.start(["sh", "-c", script], in_folder=False, processes=20) for _ in range(3)]
    isolated.until(lambda: len(isolated.processes()) == 3 * 16)
    for running in crowd:
        running.send(b"\n")
    assert [running.wait().exit_code for running in crowd] == [0, 0, 0]


@pytest.mark.parametrize(
    "script",
    [
        "head -c 9M /dev/zero > big",
        "head -c 3M /dev/zero > /tmp/a; head -c 3M /dev/zero > /dev/shm/b; head -c 3M /dev/zero > c; sleep 60",
        "head -c 20M /dev/zero > /tmp/big",
        "truncate -s 5M sparse1 sparse2",
        "seq 2500 | xargs touch",
        "mkdir locked; truncate -s 5M locked/a locked/b; chmod 0 locked .; sleep 60",
        "exec 3>a 4>b; rm a b; head -c 5M /dev/zero >&3; head -c 5M /dev/zero >&4; sleep 60",
    ],
    ids=["one file", "spread out", "scratch", "sparse", "empty files", "locked away", "deleted but open"],
)
def test_writing_too_much_ends_the_command(isolated, script):
    assert isolated.sh(script, disk_mb=8).ending is Ending.DISK


def test_what_a_folder_held_before_does_not_count(bench):
    (bench.folder / "given").write_bytes(bytes(3 << 20))
    assert bench.sh("head -c 1000000 given > copy", disk_mb=2).exit_code == 0


def test_a_long_log_keeps_its_start_and_its_end(bench):
    chunks = []
    outcome = bench.start(["sh", "-c", "seq 50000; echo Traceback >&2"], log_bytes=1000).wait(chunks.append)
    assert outcome.exit_code == 0
    assert len(outcome.log) <= 1000
    assert outcome.log.startswith(b"1\n2\n3\n")
    assert outcome.log.endswith(b"49999\n50000\nTraceback\n")
    assert outcome.log.startswith(b"".join(chunks) + b"\n[... ")


@pytest.mark.parametrize("wall_s", [0, -1, float("nan")])
def test_a_limit_must_be_positive(wall_s):
    with pytest.raises(ValueError, match="wall_s must be above zero"):
        Limits(wall_s=wall_s, memory_mb=100)


@pytest.mark.parametrize(
    "script",
    [
        "head -c 150M /dev/zero > /tmp/a",
        "head -c 30M /dev/zero > /tmp/a; head -c 30M /dev/zero > /dev/shm/a",
        "exec 3>/dev/shm/a; rm /dev/shm/a; head -c 60M /dev/zero >&3; sleep 60",
        "head -c 30M /dev/zero > ~/a; python -c \"import time; held = b'x' * (30 << 20); time.sleep(60)\"",
    ],
    ids=["one file", "two folders", "deleted but open", "a file and a process"],
)
def test_files_that_are_held_in_memory_count_as_memory(isolated, script):
    outcome = isolated.sh(script, memory_mb=50)
    assert (outcome.ending, outcome.peak_memory_mb > 50) == (Ending.MEMORY, True)


def test_a_mapped_file_in_memory_counts_once(isolated):
    code = """
        import mmap, os, time
        file = open("/dev/shm/a", "w+b")
        file.truncate(60 << 20)
        pages = mmap.mmap(file.fileno(), 0)
        for start in range(0, len(pages), 4096): pages[start] = 1
        os.write(1, b".")
        time.sleep(60)
    """
    chunks, looks = [], []
    running = isolated.start([sys.executable, "-c", textwrap.dedent(code)], memory_mb=100)
    outcome = running.wait(chunks.append, lambda: looks.extend(chunks) or len(looks) > 3)
    assert (outcome.ending, 60 <= outcome.peak_memory_mb < 100) == (Ending.STOPPED, True)


@pytest.mark.parametrize("then", ["", "; sleep 60"])
def test_a_writable_folder_counts_as_memory_only_where_it_is_held_there(isolated, then):
    if not machine.is_in_memory(Path("/dev/shm")) or machine.is_in_memory(isolated.folder):
        pytest.skip("This needs one folder in memory, and one on a disk.")
    assert isolated.sh("head -c 60M /dev/zero > a", memory_mb=50).exit_code == 0
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        mounts = [Mount(Path(folder), "/out", writable=True)]
        assert isolated.sh("truncate -s 60M /out/holes", mounts=mounts, memory_mb=50).exit_code == 0
        assert isolated.sh(f"head -c 60M /dev/zero > /out/a{then}", mounts=mounts, memory_mb=50).ending is Ending.MEMORY
