"""A real server, and ways to catch it at an exact moment without its knowing."""

import os
import shutil
import signal
from contextlib import suppress

import psutil

from tests.support import sums
from tests.support.soundness import assert_sound, command_of, kill_worker, processes_of, sleeper
from tests.support.users import until

LEASE_SECONDS = 5

HELD_CHECK = 600
FILES = sums.FILES | {
    "evaluator/score.py": sums.FILES["evaluator/score.py"].replace(
        'if "crash"',
        f'import subprocess\nif "{HELD_CHECK}" in words: subprocess.run(["sleep", "{HELD_CHECK}"])\nif "crash"',
    ),
}

_GIT = """\
#!/bin/sh
[ -f {traps}/pattern ] || exec {git} "$@"
case "$*" in $(cat {traps}/pattern)) ;; *) exec {git} "$@" ;; esac
rm {traps}/pattern
case $(cat {traps}/when) in
    after) {git} "$@" ;;
    locked) exec {git} -c core.hooksPath={traps} "$@" ;;
esac
exec sleep 599
"""
_HOOK = '#!/bin/sh\n[ "$1" != prepared ] || exec sleep 599\n'


class Rig:
    def __init__(self, shoal):
        self.shoal, self.home, self.traps = shoal, shoal.home, shoal.folder / "traps"
        self.accepted, self.doomed, self.lost = {}, [], []
        sums.write(self.traps, {"git": _GIT.format(traps=self.traps, git=shutil.which("git"))})
        sums.write(self.traps, {"reference-transaction": _HOOK})
        for script in self.traps.iterdir():
            script.chmod(0o755)
        shoal.environment |= {
            "PATH": f"{self.traps}{os.pathsep}{os.environ['PATH']}",
            "SHOAL_LEASE_SECONDS": str(LEASE_SECONDS),
        }

    def open(self, admin):
        self.admin, self.benchmark = admin, sums.write(self.shoal.folder / "sums", FILES)
        self.shoal.publish(self.benchmark, admin)
        until(lambda: admin.get("main/")["check"])
        return self

    def assert_sound(self):
        assert_sound(self.shoal, self.admin, accepted=self.accepted, doomed=self.doomed, lost=self.lost, home=self.home)

    def prepare(self, branch, files=None):
        """A clone with a commit whose tree no other branch has."""
        clone = self.admin.clone()
        clone.commit({"a.txt": "60\n", "name": branch, **(files or {})})
        return clone

    def push(self, branch, files=None, *, clone=None):
        clone = clone or self.prepare(branch, files)
        said = clone.git("push", "origin", f"@:refs/heads/{branch}")
        self.accepted[branch] = clone.head
        return said

    def push_held(self, branch, name, then=""):
        script = f"echo begun; sleep {name}; echo woken; set -e; {then}\n{FILES['starter/run.sh']}"
        self.push(branch, {"run.sh": script})
        return self.held(name)

    def sleeper(self, name):
        return sleeper(self.shoal, name)

    def held(self, name):
        return until(lambda: self.sleeper(name))

    def trap_git(self, pattern, when):
        """Hold the next git whose arguments match: `before` it acts, `after`, or while it has its refs `locked`."""
        sums.write(self.traps, {"when": when, "pattern": pattern})

    def trapped(self):
        return self.held(599)

    def kill_worker(self, queue):
        self.doomed += kill_worker(self.shoal, queue)

    def kill_server(self):
        """With the gits that it had started, as when a service is killed. Its workers must notice by themselves."""
        self.doomed += processes_of(self.shoal)
        children = psutil.Process(self.shoal.process.pid).children()
        gits = [each for each in children if "shoal.server.worker" not in command_of(each)]
        for each in list(gits):
            with suppress(psutil.NoSuchProcess):
                gits += each.children(recursive=True)
        self.shoal.process.kill()
        for each in gits:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        self.shoal.stop(signal.SIGKILL)

    def attempts(self, branch):
        return len([event for event in self.admin.events("job.started") if event["data"]["branch"] == branch])

    def assert_unavailable(self, code, path="/healthz", method="GET", **options):
        response = self.admin.request(method, path, timeout=20, **options)
        assert (response.status_code, response.headers.get("Retry-After")) == (503, "5"), response.text
        assert response.json()["code"] == code
