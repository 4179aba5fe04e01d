"""Memory and disk while a task with 1.5 GB of data is imported, published through a server, and given to a job."""

import os
import subprocess
import tempfile
from pathlib import Path

import psutil

from tests.support import stand_ins
from tests.support.process import SHOAL, Shoal
from tests.support.users import until

MB = 1024 * 1024
SIZE_MB = 1536
JOB = f"""\
import os
print("links", os.stat("/app/large.bin").st_nlink, "inode", os.stat("/app/large.bin").st_ino)
open("/app/calls.csv", "w").write({stand_ins.GOOD!r})
"""


def peak_of_command(shoal, *arguments, **variables):
    process = subprocess.Popen([SHOAL, *arguments], env=shoal.environment | variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def peak_of_server(shoal):
    """That of its largest process."""
    server = psutil.Process(shoal.process.pid)
    statuses = [Path(f"/proc/{each.pid}/status").read_text() for each in (server, *server.children())]
    return max(int(text.split("VmHWM:")[1].split()[0]) for text in statuses if "VmHWM:" in text) / 1024


def main():
    with tempfile.TemporaryDirectory() as scratch, Shoal(Path(scratch)) as shoal:
        task, folder = stand_ins.task(shoal.folder / "large"), shoal.folder / "imported"
        with (task / "data/large.bin").open("wb") as file:
            file.writelines([os.urandom(MB)] * SIZE_MB)
        importing = peak_of_command(shoal, "benchmark", "import", "mmp-bench", task, "--to", folder)
        admin = shoal.start().add_user("admin", "large", "--admin")
        before = peak_of_server(shoal)
        publishing = peak_of_command(
            shoal, "benchmark", "publish", folder, SHOAL_URL=shoal.url, SHOAL_TOKEN=admin.token
        )
        until(lambda: admin.get("main/")["stage"] != "computing")
        admin.push("reads", {"run.py": JOB})
        route = admin.finished("reads")
        assert route["check"]["verdict"] == "passed"
        after, seen = peak_of_server(shoal), admin.request("GET", f"jobs/{route['job']['id']}/log/").text.split()
        kept = {
            path.stat().st_ino for path in shoal.home.rglob("*") if path.is_file() and path.stat().st_size > 64 * MB
        }
    print(f"A stand-in task with {SIZE_MB:,} MB of data, peak resident memory")
    print(f"  import              {importing:5.0f} MB")
    print(f"  publish, client     {publishing:5.0f} MB")
    print(f"  server              {after:5.0f} MB  ({before:.0f} MB before publishing)")
    print(
        f"  copies on the server {len(kept):4}     (the job read {'that one' if int(seen[3]) in kept else 'another'})"
    )
