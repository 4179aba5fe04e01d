import errno
import os
import socket
import sys
from pathlib import Path

import pytest

import shoal
from shoal.sandbox import BadOutput, Ending, Mount, open_output


@pytest.fixture
def home(tmp_path):
    """A server's home with a key that anyone could read, if they could get at it."""
    home = tmp_path / "home"
    (home / "data").mkdir(parents=True)
    (home / "key.csv").write_text("the answers")
    (home / "data" / "train.csv").write_text("public\n")
    for path in (home / "key.csv", home / "data" / "train.csv"):
        path.chmod(0o644)
    home.chmod(0o700)
    return home


def test_a_command_sees_its_data_but_not_the_home_around_it(isolated, home):
    script = f"cat /data/train.csv; for path in {home} {home}/key.csv /data/../key.csv; do test -e $path; echo $?; done"
    outcome = isolated.sh(script, mounts=[Mount(home / "data", "/data")], hidden=[home])
    assert outcome.log == b"public\n1\n1\n1\n"


def test_the_checkout_is_invisible(isolated):
    assert isolated.sh(f"test -e {shoal.__file__}", hidden=[Path(shoal.__file__).parents[1]]).exit_code == 1


def test_hidden_paths_beneath_a_mount_are_masked(isolated, home):
    home.chmod(0o755)
    script = "ls /all/data; cat /all/key.csv 2>/dev/null; touch /all/data/new 2>/dev/null; echo $?"
    outcome = isolated.sh(script, mounts=[Mount(home, "/all")], hidden=[home / "data", home / "key.csv"])
    assert outcome.log == b"1\n"


def test_a_hidden_system_folder_is_empty(isolated):
    assert any(Path("/usr/share").iterdir())
    outcome = isolated.sh("ls -A /usr/share", hidden=[Path("/usr/share")])
    assert (outcome.exit_code, outcome.log) == (0, b"")


def test_a_loopback_listener_of_the_host_is_out_of_reach(isolated):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        outcome = isolated.python(f"import socket; print(socket.socket().connect_ex({listener.getsockname()}))")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert int(outcome.log) == errno.ECONNREFUSED


def test_the_only_network_is_a_loopback_of_its_own(isolated):
    outcome = isolated.python("""
        import socket
        listener = socket.create_server(("localhost", 0))
        socket.create_connection(listener.getsockname()).sendall(b"hello")
        print(listener.accept()[0].recv(5).decode(), len(open("/proc/net/route").readlines()[1:]))
    """)
    assert outcome.log == b"hello 0\n"


def test_the_servers_environment_is_nowhere_to_be_read(isolated, monkeypatch):
    monkeypatch.setenv("SECRET_KEY", "swordfish")
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Haswell")
    log = isolated.sh("env; cat /proc/[0-9]*/environ /proc/1/cmdline", env={"GIVEN": "yes"}).log
    assert b"swordfish" not in log
    assert {b"GIVEN=yes", b"HOME=/tmp", b"LANG=C.UTF-8", b"OPENBLAS_CORETYPE=Haswell"} <= set(log.splitlines())


def test_a_command_has_no_privileges(isolated):
    lines = isolated.sh("cat /proc/self/status").log.decode().splitlines()
    status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
    assert {int(status[name][0], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb")} == {0}
    assert status["NoNewPrivs"] == ["1"]
    assert "0" not in status["Uid"] + status["Gid"] + status["Groups"]


def test_a_command_gives_way_to_the_site_and_has_no_terminal(isolated):
    outcome = isolated.python("""
        import os
        terminal = open("/proc/self/stat").read().rpartition(")")[2].split()[4]
        print(os.nice(0), terminal, os.getsid(0) == os.getsid(1))
    """)
    assert outcome.log.decode() == f"{max(10, os.nice(0))} 0 True\n"


def test_a_command_has_its_own_group_processes_and_descriptors(isolated):
    outcome = isolated.python("""
        import os
        print(os.getpgid(0), sorted(name for name in os.listdir("/proc") if name.isdigit()))
        print([number for number in range(1024) if os.path.exists(f"/proc/self/fd/{number}")])
        print(os.access("/proc/1/fd", os.R_OK))
    """)
    assert outcome.log == b"2 ['1', '2']\n[0, 1, 2]\nFalse\n"


def test_only_writable_mounts_and_scratch_folders_can_be_written(isolated, home):
    (home / "data").chmod(0o777)
    folders = f"/ /etc /dev /usr /run/sandbox/inside {sys.prefix} /data /job /tmp /dev/shm"
    script = f"for folder in {folders}; do test -w $folder && echo $folder; done"
    assert isolated.sh(script, mounts=[Mount(home / "data", "/data")]).log == b"/job\n/tmp\n/dev/shm\n"


def test_a_read_only_mount_cannot_be_made_writable(isolated, home):
    code = """
        import ctypes
        libc = ctypes.CDLL(None, use_errno=True)
        REMOUNT_BIND, NEW_USER_AND_MOUNTS = 0x1020, 0x10020000
        print(libc.mount(None, b"/data", None, REMOUNT_BIND, None), ctypes.get_errno())
        print(libc.unshare(NEW_USER_AND_MOUNTS), ctypes.get_errno())
    """
    assert isolated.python(code, mounts=[Mount(home / "data", "/data")]).log == b"-1 1\n-1 1\n"


def test_memory_that_no_process_accounts_for_is_refused(isolated):
    assert b"Function not implemented" in isolated.python("import os; os.memfd_create('unseen')").log


def test_scratch_folders_are_private(isolated):
    assert isolated.sh("touch /tmp/mine /dev/shm/mine").exit_code == 0
    assert isolated.sh("test -e /tmp/mine || test -e /dev/shm/mine").exit_code == 1


def test_a_link_to_the_key_is_no_output(isolated, home):
    assert isolated.sh(f"ln -s {home}/key.csv prediction.csv").exit_code == 0
    assert (isolated.folder / "prediction.csv").read_text() == "the answers"
    with pytest.raises(BadOutput, match=r"prediction\.csv is a symbolic link"):
        open_output(isolated.folder, "prediction.csv")


def test_a_link_in_the_tree_does_not_divert_a_mount_inside_it(isolated, home):
    (isolated.folder / "inputs").symlink_to(home)
    outcome = isolated.sh("ls inputs; cat inputs/public/*", mounts=[Mount(home / "data", "/job/inputs/public")])
    assert outcome.log == b"public\npublic\n"
    assert sorted(path.name for path in home.iterdir()) == ["data", "key.csv"]


def test_handing_over_a_folder_spares_what_its_links_point_to(isolated, home):
    (isolated.folder / "soft").symlink_to(home / "data")
    (isolated.folder / "hard").hardlink_to(home / "key.csv")
    assert isolated.sh("true").exit_code == 0
    assert {path.stat().st_uid for path in home.rglob("*")} == {os.geteuid()}


def test_a_command_cannot_pass_for_a_broken_sandbox(isolated):
    script = "echo 'bwrap: The sandbox could not be set up'; kill -INT 1; kill -STOP 1; kill -KILL 1; exit 1"
    outcome = isolated.sh(script)
    assert (outcome.ending, outcome.exit_code) == (Ending.EXITED, 1)
