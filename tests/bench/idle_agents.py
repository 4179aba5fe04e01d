"""What a launcher takes to keep a hundred agents whose commands do nothing."""

import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from tests.support import sums
from tests.support.process import SHOAL, Shoal
from tests.support.users import until

AGENTS, SECONDS, MB = 100, 20, 1 << 20


def main():
    print(f"{AGENTS} idle agents, each confined")
    with tempfile.TemporaryDirectory() as scratch, Shoal(folder := Path(scratch)) as shoal:
        admin = shoal.start().add_user("admin", "sums", "--admin")
        shoal.publish(sums.write(folder / "sums", sums.FILES), admin)
        command = [SHOAL, "agents", "run", f"{shoal.url}/b/sums/", folder / "night", "--count", str(AGENTS)]
        variables = shoal.environment | {"SHOAL_URL": shoal.url, "SHOAL_TOKEN": admin.token}
        began = time.monotonic()
        with subprocess.Popen(
            [*command, "--command", "exec sleep 900"],
            env=variables,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as run:
            try:
                launcher = psutil.Process(run.pid)
                until(lambda: len(list((folder / "night").glob(".launcher/rounds/*/1/transcript.txt"))) == AGENTS, 600)
                print(f"  all are at work after {time.monotonic() - began:.0f} s")
                time.sleep(2)
                before = sum(launcher.cpu_times()[:2])
                time.sleep(SECONDS)
                share = (sum(launcher.cpu_times()[:2]) - before) / SECONDS
                around = [each for each in launcher.children(recursive=True) if each.name() != "sleep"]
                own, theirs = launcher.memory_info().rss / MB, sum(each.memory_full_info().pss for each in around) / MB
                print(f"  the launcher has {own:.0f} MB, and takes {share:.0%} of a core  (target: under 300 MB)")
                print(f"  the sandboxes' own processes have {theirs:.0f} MB together")
            finally:
                run.terminate()
