import os
import socket
import textwrap

import psutil
import pytest

from shoal.sandbox import Command, Ending, Forking, Limits, Mount, Unavailable, choose

MODULE = """
import sys
seen = []
def get_ready(word):
    seen.append(word)
def main():
    exec(sys.stdin.read(), globals())
    return 0
"""
ARGV = ["python", "-m", "library.doing", "ready"]


@pytest.fixture
def run(tmp_path, monkeypatch, request):
    try:
        choose("unshare")
    except Unavailable as error:
        pytest.skip(str(error))
    monkeypatch.setenv("SECRET_KEY", "swordfish")
    for name, text in {
        "library/doing.py": MODULE,
        "library/__init__.py": "",
        "library/later.py": "word = 'later'",
        "key": "",
        "job/a": "",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    sandbox = Forking(
        Command(ARGV, "/", [], Limits(1, 1)), tmp_path / "library", starts_programs=getattr(request, "param", True)
    )

    def run(code, **limits):
        mounts, limits = [Mount(tmp_path / "job", "/job", writable=True)], {"wall_s": 60, "memory_mb": 1024, **limits}
        running = sandbox.start(Command(ARGV, "/job", mounts, Limits(**limits), env={"GIVEN": "yes"}))
        running.send(textwrap.dedent(code).encode())
        return running.wait()

    run.sandbox = sandbox
    yield run
    sandbox.close()


def test_a_fork_has_the_imports_and_nothing_that_an_earlier_one_did(run):
    code = """
        import os
        from library import later
        print(seen, later.word, os.listdir("/dev/shm"), os.environ["GIVEN"], sys.argv[1:], os.getcwd())
        seen.append("outputs")
        open("/dev/shm/left", "w").close()
    """
    assert [run(code).log for _ in range(2)] == [b"['ready'] later [] yes ['ready'] /job\n"] * 2


def test_a_fork_is_as_cut_off_as_any_command(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        outcome = run(f"""
            import ctypes, os, socket, subprocess
            status = dict(line.split(":", 1) for line in open("/proc/self/status"))
            print([int(status[name], 16) for name in ("CapEff", "CapPrm", "CapBnd", "NoNewPrivs", "Seccomp")])
            print(os.getuid() != 0, os.nice(0) >= 10, sorted(name for name in os.listdir("/proc") if name.isdigit()))
            print([number for number in range(1024) if os.path.exists(f"/proc/self/fd/{{number}}")])
            print(os.path.exists("{tmp_path}/key"), os.access("{tmp_path}/library", os.W_OK))
            print(socket.socket().connect_ex({listener.getsockname()}) != 0, ctypes.CDLL(None).unshare(0x10000000))
            print("SECRET_KEY" in os.environ, subprocess.getoutput("readlink /proc/2/exe /proc/1/exe") == "")
        """)
    expected = ["[0, 0, 0, 1, 2]", "True True ['1', '2']", "[0, 1, 2]", "False False", "True -1", "False True"]
    assert outcome.log.decode().splitlines() == expected
    assert "SECRET_KEY" not in psutil.Process(run.sandbox._parent.pid).environ()


def test_a_fork_has_its_limits_and_its_status(run):
    assert run("held = b'x' * 300_000_000; __import__('time').sleep(60)", memory_mb=100).ending is Ending.MEMORY
    assert run("while True: pass", wall_s=0.2).ending is Ending.TIME
    failed = run("1 / 0")
    assert (failed.exit_code, b"ZeroDivisionError" in failed.log) == (1, True)


def test_the_death_of_the_parent_is_the_servers_fault_and_leaves_no_descriptor_open(run):
    assert run("").exit_code == 0
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    run.sandbox._parent.kill()
    run.sandbox._parent.wait()
    assert (run("").ending, run.sandbox.alive()) == (Ending.BROKEN, False)
    assert len(os.listdir("/proc/self/fd")) <= before  # noqa: PTH208


@pytest.mark.parametrize("run", [False], indirect=True)
def test_pages_that_a_fork_shares_with_its_own_child_count_once(run):
    code = """
        import os, time
        held = b"x" * 150_000_000
        child = os.fork()
        time.sleep(0.6)
        os.waitpid(child, 0) if child else os._exit(0)
    """
    assert run(code, memory_mb=250).exit_code == 0
