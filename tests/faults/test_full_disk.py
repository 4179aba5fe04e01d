"""The server on SQLite and a folder, with its home on a small file system that only it has mounted."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.faults.rig import Rig
from tests.support.process import SHOAL, Shoal
from tests.support.users import until

UNSHARE = ["unshare", "--mount"] + ["--map-root-user"] * (os.geteuid() != 0)
MOUNT = 'mount -t tmpfs -o size=64m,mode=700 tmpfs "$0"'


@pytest.fixture(scope="module")
def rig(tmp_path_factory, sandbox_name):
    folder = tmp_path_factory.mktemp("disk")
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "sh", "-c", MOUNT, folder]).returncode:
        pytest.skip("This needs a mount namespace, in which to make a small file system")
    alone = dict.fromkeys(("DATABASE_URL", "SHOAL_BROKER_URL", "SHOAL_STORAGE_URL"), "")
    # The root of a user namespace has no second user to give to a sandbox.
    with Shoal(folder, SHOAL_SANDBOX=sandbox_name if os.geteuid() == 0 else "none", **alone) as shoal:
        rig = Rig(shoal)
        shoal.home.mkdir()
        script = f'{MOUNT} && "$1" admin add-user admin --admin && exec "$1" serve --port 0'
        token = shoal.launch([*UNSHARE, "sh", "-c", script, shoal.home, SHOAL]).expect(r"shoal_\S+")[0]
        shoal.url = shoal.expect(r"at (http://[0-9.:]+)")[1]
        rig.home = Path(f"/proc/{shoal.process.pid}/root{shoal.home}")
        yield rig.open(shoal.user("admin", token, "sums"))
        print(*shoal.printed, sep="")


def fill(path):
    with suppress(OSError), path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))
    assert shutil.disk_usage(path).free < 1 << 20


def test_a_full_disk_is_no_routes_fault_and_loses_nothing(rig):
    clone = rig.prepare("after-disk")
    job = rig.push_held("writes", 608, then='head -c 1000000 /dev/zero > "$SHOAL_OUTPUT/big"')
    fill(rig.home / "filler")
    job.kill()

    until(lambda: [line for line in rig.shoal.printed if "disk is full" in line and "back to the queue" in line])
    rig.assert_unavailable("disk")
    assert "disk is full" in clone.refused("push", "origin", "@:refs/heads/after-disk")
    assert rig.admin.route("writes")["stage"] == "computing"
    fill(rig.home / "more")
    for _ in range(500):  # SQLite's log may have room left in it.
        if not rig.admin.post("issues/", title="Room?", body="x" * 50_000).is_success:
            break
    rig.assert_unavailable("disk", "issues/", "POST", json={"title": "Room?", "body": "x" * 50_000})
    for name in ("filler", "more"):
        (rig.home / name).unlink()

    rig.held(608).kill()
    rig.push("after-disk", clone=clone)
    rig.assert_sound()
    assert rig.attempts("writes") == 2


@pytest.mark.long
def test_a_job_that_fills_the_disk_by_itself_comes_to_an_end(rig):
    rig.push("glutton", {"run.sh": 'cat /dev/zero > "$SHOAL_OUTPUT/big"'})
    until(lambda: (answer := rig.admin.request("GET", "jobs/?state=failed")).is_success and answer.json()["results"])
    rig.lost.append("glutton")
    rig.assert_sound()
    assert rig.attempts("glutton") == 3
    assert "disk is nearly full" in rig.admin.route("glutton")["job"]["message"]
