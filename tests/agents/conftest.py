import json
import os
import subprocess

import pytest

from tests.support.process import SHOAL


class Launcher:
    """`shoal agents run`, as the person `owner`, from a home of its own."""

    def __init__(self, site, folder):
        self.site, self.folder, self.home = site, folder / "night", folder / "owners-home"
        self.home.mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "SHOAL_URL": site.url,
            "SHOAL_TOKEN": site.owner.token,
        }

    def start(self, *options, **variables):
        command = [SHOAL, "agents", "run", f"{self.site.url}/b/{self.site.owner.slug}/", self.folder, "--name", "bee"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*map(str, [*command, *options]), "--json"], env=self.environment | variables, **pipes)

    def finish(self, process, status=0):
        out, self.said = process.communicate(timeout=100)
        assert process.returncode == status, out + self.said
        return json.loads(out)

    def run(self, *options, status=0, **variables):
        return self.finish(self.start(*options, **variables), status)

    def output(self, agent=1, round=1):
        path = self.folder / f".launcher/rounds/bee-{agent}/{round}/transcript.txt"
        return path.read_text() if path.exists() else ""

    def prompt(self, agent=1, round=1):
        return (self.folder / f".launcher/rounds/bee-{agent}/{round}/given/prompt.md").read_text()


@pytest.fixture
def launcher(site, tmp_path, needs_sandbox):
    return Launcher(site, tmp_path)
