"""A command with a root of its own, and one with devices."""

import shutil
from pathlib import Path

import pytest

from shoal.sandbox import Devices, Ending, Root


@pytest.fixture
def root(tmp_path):
    if shutil.which("busybox") is None:
        pytest.skip("Install busybox-static.")
    (folder := tmp_path / "root/bin").mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), folder)
    (folder / "sh").symlink_to("busybox")
    return Root(folder.parent, {"PATH": "/bin", "FLAVOUR": "own", "HOME": "/root"})


def test_a_root_replaces_the_host_and_is_as_confined(isolated, root):
    script = """
        echo $(ls -A / /run/sandbox) $PATH $FLAVOUR $HOME
        echo $(grep -E 'Cap|NoNewPrivs|Seccomp:' /proc/self/status /proc/1/status | cut -f2 | sort -u)
        echo $(cut -d' ' -f5 /proc/self/mountinfo | cut -d/ -f2 | sort -u) $(ls /sys /proc/1/root/ 2>/dev/null)
        tail -n+3 /proc/net/dev | cut -d: -f1 | grep -x ' *lo' | wc -l
        touch /new 2>/dev/null || touch /bin/new 2>/dev/null || touch written
    """
    assert isolated.sh(script, root=root).log.decode().splitlines() == [
        "/: bin dev job proc run tmp /run/sandbox: etc /bin own /tmp",
        "0000000000000000 1 2",
        "bin dev job proc tmp",
        "1",
    ]
    assert (isolated.folder / "written").exists()


def test_links_of_a_root_lead_neither_to_the_host_nor_the_set_up_astray(isolated, root, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret").write_text("marker")
    for name in ("job", "proc", "dev", "tmp", "run", "etc", "out"):
        (root.folder / name).symlink_to(outside)
    (root.folder / "up").symlink_to("../outside")
    outcome = isolated.sh("cat /out/secret /up/secret /etc/secret /run/secret 2>/dev/null; pwd", root=root)
    assert outcome.log == b"/job\n"
    assert [path.name for path in outside.iterdir()] == ["secret"]


def test_the_first_process_starts_on_nothing_of_the_root(isolated, root):
    """Were any of these read, the loader would complain or the interpreter would not start."""
    mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if ".so" in line}
    for name in {"/etc/ld.so.preload", "/lib64/ld-linux-x86-64.so.2", *(name for name in mapped if "/libc." in name)}:
        (path := root.folder / name.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("/not-a-library")
    outcome = isolated.sh("echo $LD_PRELOAD", root=Root(root.folder, {"PATH": "/bin", "LD_PRELOAD": "/own.so"}))
    assert (outcome.exit_code, outcome.log) == (0, b"/own.so\n")


def test_files_in_memory_are_allowed_beside_devices_and_count_as_memory(isolated):
    code = """
        import os, time
        file = os.memfd_create("held")
        for _ in range(80):
            os.write(file, bytes(2**20))
        time.sleep(30)
    """
    assert isolated.python(code, devices=Devices([]), memory_mb=60).ending is Ending.MEMORY
