"""Stand-ins for Slurm's programs. They schedule nothing: a test says what the queue shows, and starts the script."""

import os
import subprocess

from tests.support.users import until

# Each notes its call, and fails with the words in NAME.error while that file exists.
_START = """#!/bin/sh
# A stand-in for Slurm's {name}, for tests.
cd '{folder}'
echo "$*" >> {name}.calls
if cat {name}.error >&2 2>/dev/null; then exit 1; fi
"""
_PROGRAMS = {
    "sbatch": "env > variables; cat > draft; mv draft script; echo 'A stand-in took it.'; echo '7;stand-in'",
    "squeue": """
        cat others 2>/dev/null
        test -e script || exit 0
        sed "s,\\$,|$(tail -n1 sbatch.calls | grep -o 'chdir=[^ ]*' | cut -c7-)," states
    """,
    "sinfo": "printf '%s\\n' 'short*|1:00:00' 'long|2-00:00:00' 'endless|infinite' 'debug|30:00'",
    "scancel": "test ! -e node || kill $(cat node)",
}


class StandInSlurm:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        folder.mkdir()
        for name, body in _PROGRAMS.items():
            (folder / name).write_text(_START.format(name=name, folder=folder) + body)
            (folder / name).chmod(0o755)
        self.show("PENDING|Resources")
        monkeypatch.setenv("PATH", str(folder), prepend=":")

    def show(self, *states):
        """Each is STATE|REASON, of the allocations 7, 8 and so on, which all have the submitted folder."""
        (self.folder / "shown").write_text("".join(f"{number}|{state}\n" for number, state in enumerate(states, 7)))
        (self.folder / "shown").replace(self.folder / "states")

    def fail(self, name, words):
        (self.folder / f"{name}.error").write_text(words)

    def mend(self, name):
        (self.folder / f"{name}.error").unlink()

    def calls(self, name):
        return path.read_text().splitlines() if (path := self.folder / f"{name}.calls").exists() else []

    def script(self):
        until((self.folder / "script").exists)
        return (self.folder / "script").read_text()

    def start_node(self):
        """Run the submitted script here, with the variables that sbatch had."""
        script = self.script()
        variables = dict(line.split("=", 1) for line in (self.folder / "variables").read_text().splitlines())
        self.show("RUNNING|None")
        node = subprocess.Popen(["sh", "-c", script], env=variables, cwd=os.sep)
        (self.folder / "node").write_text(str(node.pid))
        return node
