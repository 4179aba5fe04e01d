import sys
import textwrap
import time
import uuid
from dataclasses import replace

import psutil
import pytest

from shoal.sandbox import Command, Limits, Mount, Unavailable, choose

ISOLATING = ["bubblewrap", "unshare"]


class Bench:
    """Runs commands in one back end, in a writable folder of the test's own."""

    def __init__(self, name, folder):
        try:
            self.sandbox = choose(name)
        except Unavailable as error:
            pytest.skip(str(error))
        self.folder = folder
        self.mount = Mount(folder, "/job", writable=True)
        # Every process of these commands inherits the tag, so the test can find them from outside.
        self.tag = uuid.uuid4().hex
        self.started = []

    def start(self, argv, *, mounts=(), hidden=(), env=None, in_folder=True, root=None, devices=None, **limits):
        command = Command(
            argv,
            cwd=self.sandbox.locate(self.mount) if in_folder else "/",
            mounts=[self.mount, *mounts] if in_folder else mounts,
            limits=replace(Limits(wall_s=60, memory_mb=1024), **limits),
            env={"TAG": self.tag, **(env or {})},
            hidden=hidden,
            root=root,
            devices=devices,
        )
        self.started.append(self.sandbox.start(command))
        return self.started[-1]

    def sh(self, script, **options):
        return self.start(["sh", "-c", script], **options).wait()

    def python(self, code, **options):
        return self.start([sys.executable, "-c", textwrap.dedent(code)], **options).wait()

    def processes(self):
        """Their names, read in the same look that finds them: a moment later a process may be gone."""
        everyone = [process.info for process in psutil.process_iter(["environ", "name"])]
        return [process["name"] for process in everyone if (process["environ"] or {}).get("TAG") == self.tag]

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, "The condition never came true."
            time.sleep(0.01)


def _bench(request, tmp_path):
    (tmp_path / "job").mkdir()
    bench = Bench(request.param, tmp_path / "job")
    yield bench
    for running in bench.started:
        running.kill()


@pytest.fixture(params=ISOLATING)
def isolated(request, tmp_path):
    yield from _bench(request, tmp_path)


@pytest.fixture(params=[*ISOLATING, "none"])
def bench(request, tmp_path):
    yield from _bench(request, tmp_path)
