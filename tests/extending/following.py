"""Following a page of the manual, in a copy of the source."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("shoal", "verifiers")

# A sentence that ends with a file's path, and then that file's text or a change to it.
_EDIT = re.compile(r"`([^`\n]+)`:\n\n```(\w+)\n(.*?)```", re.DOTALL)
_COMMANDS = re.compile(r"```sh\n(.*?)```", re.DOTALL)


class Reader:
    def __init__(self, page, root):
        self.text, self.root = (ROOT / "docs/develop" / page).read_text(), root
        for package in PACKAGES:
            shutil.copytree(ROOT / package, root / package)

    def make_the_edits(self):
        for name, language, code in _EDIT.findall(self.text):
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_patched(path.read_text(), code) if language == "diff" else code)

    def changed_source(self):
        """By path, how many lines longer each changed or new file is."""
        changed = {}
        for path in (path for package in PACKAGES for path in (self.root / package).rglob("*.py")):
            original = ROOT / path.relative_to(self.root)
            before, after = original.read_text() if original.exists() else "", path.read_text()
            if before != after:
                changed[path.relative_to(self.root).as_posix()] = after.count("\n") - before.count("\n")
        return changed

    def run_the_commands(self):
        """What each printed."""
        commands = [shlex.split(line) for block in _COMMANDS.findall(self.text) for line in block.splitlines()]
        return [self.python(f"from {program}.cli import main; main()", *arguments) for program, *arguments in commands]

    def python(self, code, *arguments):
        # The working directory comes first on the path, so the copy is what is imported.
        env = os.environ | {"SHOAL_HOME": str(self.root / "home"), "COLUMNS": "200"}
        command = [sys.executable, "-c", code, *arguments]
        done = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True, timeout=100)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def _patched(text, diff):
    lines = diff.splitlines(keepends=True)
    context = "".join(line[1:] for line in lines if line.startswith(" "))
    assert text.count(context) == 1
    return text.replace(context, "".join(line[1:] for line in lines))
