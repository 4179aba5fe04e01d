import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import shoal
from shoal.sandbox import Command, Ending, Limits, Mount, choose, remove_tree

DAEMON = "(setsid sleep 60 >/dev/null 2>&1 &); "


def test_output_and_errors_are_interleaved_and_the_exit_code_is_kept(bench):
    chunks = []
    running = bench.start(["sh", "-c", "echo one; echo two >&2; echo three >/dev/stderr; cat; exit 3"])
    outcome = running.wait(on_log=chunks.append)
    assert (outcome.ending, outcome.exit_code, outcome.log) == (Ending.EXITED, 3, b"one\ntwo\nthree\n")
    assert b"".join(chunks) == outcome.log
    assert running.wait() is outcome


def test_death_by_a_signal_reads_as_in_a_shell(bench):
    assert bench.sh("kill -PIPE $$").exit_code == 128 + 13


def test_an_unknown_program_is_the_commands_own_failure(bench):
    outcome = bench.start(["no-such-program"]).wait()
    assert (outcome.ending, outcome.exit_code) == (Ending.EXITED, 127)
    assert outcome.log == b"Cannot run no-such-program: No such file or directory\n"


def test_a_missing_working_folder_breaks_the_sandbox(bench):
    outcome = bench.sandbox.start(Command(["true"], "/no-such-folder", [], Limits(60, 100))).wait()
    assert (outcome.ending, outcome.exit_code) == (Ending.BROKEN, None)
    assert b"/no-such-folder" in outcome.log


@pytest.mark.parametrize("writable", [False, True])
def test_a_missing_mount_breaks_the_sandbox(isolated, tmp_path, writable):
    outcome = isolated.sh("true", mounts=[Mount(tmp_path / "absent", "/data", writable)])
    assert outcome.ending is Ending.BROKEN
    assert b"absent" in outcome.log


def test_a_command_started_early_sees_files_linked_in_later(bench, tmp_path):
    inputs = Mount(tmp_path / "inputs", "/inputs")
    inputs.source.mkdir(mode=0o700)
    running = bench.start(
        ["sh", "-c", f"touch ready; read name; cat {bench.sandbox.locate(inputs)}/$name"], mounts=[inputs]
    )
    bench.until((bench.folder / "ready").exists)
    (tmp_path / "stored").write_text("late")
    (tmp_path / "stored").chmod(0o444)
    (inputs.source / "input").hardlink_to(tmp_path / "stored")
    assert running.alive()
    running.send(b"input\n")
    bench.until(lambda: not running.alive())
    assert running.wait().log == b"late"


def test_a_large_input_neither_blocks_nor_needs_reading(bench):
    reader, ignorer = bench.start(["cat"]), bench.start(["true"], in_folder=False)
    for running in (reader, ignorer):
        running.send(b"x" * 500_000)
    assert reader.wait().log == b"x" * 500_000
    assert ignorer.wait().exit_code == 0


def test_a_strict_umask_does_not_lock_the_command_out(bench):
    usual = os.umask(0o077)
    try:
        (bench.folder / "code").mkdir()
        (bench.folder / "code" / "notes").write_text("old\n")
        bench.folder.chmod(0o700)
        outcome = bench.sh("echo new >> code/notes; cat code/notes; whoami >/dev/null && umask")
    finally:
        os.umask(usual)
    assert outcome.log == b"old\nnew\n0022\n"


def test_the_starting_thread_may_end_before_the_wait(bench):
    def start():
        bench.start(["sh", "-c", "touch ready; cat"])
        bench.until((bench.folder / "ready").exists)

    thread = threading.Thread(target=start)
    thread.start()
    thread.join()
    bench.until(lambda: thread.native_id not in [other.id for other in psutil.Process().threads()])
    bench.started[0].send(b"still here")
    assert bench.started[0].wait().log == b"still here"


def test_daemons_are_dead_when_the_command_has_exited(bench):
    running = bench.start(["sh", "-c", DAEMON + "read _"])
    bench.until(lambda: "sleep" in bench.processes())
    running.send(b"\n")
    assert running.wait().exit_code == 0
    assert bench.processes() == []


def test_a_command_stops_on_request(bench):
    running = bench.start(["sh", "-c", DAEMON + "touch ready; sleep 60"])
    outcome = running.wait(should_stop=(bench.folder / "ready").exists)
    assert (outcome.ending, outcome.exit_code, bench.processes()) == (Ending.STOPPED, None, [])


def test_a_failing_callback_leaves_no_process(bench):
    running = bench.start(["sh", "-c", DAEMON + "echo up; sleep 60"])
    with pytest.raises(ZeroDivisionError):
        running.wait(on_log=lambda _: 1 / 0)
    assert (running.alive(), bench.processes()) == (False, [])


def test_kill_ends_a_wait_in_another_thread(bench):
    running, logged = bench.start(["sh", "-c", "echo up; sleep 60"]), threading.Event()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(running.wait, lambda _: logged.set())
        assert logged.wait(30)
        running.kill()
        assert bench.processes() == []
        assert waiting.result().ending is Ending.STOPPED


def descriptors():
    """What is open, by inode. What earlier tests left may be closed at any moment."""
    found = set()
    for number in range(1024):
        with suppress(OSError):
            found.add((number, os.fstat(number).st_ino))
    return found


def test_kill_is_idempotent_and_leaves_no_descriptor(bench):
    before = descriptors()
    running = bench.start(["sleep", "60"])
    running.kill()
    running.kill()
    assert running.wait().ending is Ending.STOPPED
    assert bench.processes() == []
    assert descriptors() <= before


def test_a_command_that_is_killed_as_it_starts_is_dead_and_reaped(tmp_path):
    sandbox, before = choose("none"), set(psutil.pids())
    name = f"nap{os.getpid()}"
    (tmp_path / name).symlink_to(shutil.which("sleep"))
    for _ in range(10):
        sandbox.start(Command([str(tmp_path / name), "60"], "/", [], Limits(60, 100))).kill()
        new = [each.info["name"] for each in psutil.process_iter(["name"]) if each.pid not in before]
        assert name not in new


def test_nothing_outlives_a_killed_worker(bench):
    script = (DAEMON if bench.sandbox.isolates else "sleep 60 & ") + "sleep 60"
    code = (
        "from shoal.sandbox import *\n"
        f"command = Command(['sh', '-c', {script!r}], '/', [], Limits(60, 100), env=dict(TAG={bench.tag!r}))\n"
        f"choose({bench.sandbox.name!r}).start(command).wait()"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(shoal.__file__).parents[1]) as worker:
        try:
            bench.until(lambda: bench.processes().count("sleep") == 2)
        finally:
            worker.kill()
    bench.until(lambda: bench.processes() == [])


def test_whatever_a_command_leaves_can_be_removed(bench):
    outcome = bench.python("""
        import os
        for _ in range(1500):
            os.mkdir("deep")
            os.chdir("deep")
            os.chmod("..", 0)
    """)
    assert (outcome.ending, outcome.exit_code) == (Ending.EXITED, 0)
    remove_tree(bench.folder)
    assert not bench.folder.exists()
