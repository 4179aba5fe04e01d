"""The `shoal` command as its users run it: in processes of its own, with a home of its own."""

import atexit
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

from tests.support import services
from tests.support.services import new_site
from tests.support.users import User

SHOAL = str(Path(sys.executable).with_name("shoal"))


class Shoal:
    def __init__(self, folder, **variables):
        self.folder, self.home = folder, folder / "home"
        ours = ("SHOAL_", "DJANGO_", "DATABASE_URL")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.environment = {**inherited, "SHOAL_HOME": str(self.home), **new_site(), **variables}
        self.process = self.url = None
        self.printed = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process and self.process.poll() is None:
            self.stop()

    def run(self, *arguments, status=0, **variables):
        environment = {**self.environment, **variables}
        done = subprocess.run([SHOAL, *map(str, arguments)], env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def start(self, *arguments, migrates=False):
        """Start `shoal serve`, or another command that serves. A second start takes the same port."""
        port = self.url.rpartition(":")[2] if self.url else "0"
        if not (migrates or self.home.exists() or "PYTHONPATH" in self.environment):
            self._take_migrated_database()
        command = [SHOAL, *map(str, arguments or ["serve"]), "--port", port]
        self.url = self.launch(command).expect(r"at (http://[0-9.:]+)")[1]
        return self

    def _take_migrated_database(self):
        """Migrating takes seconds."""
        if (url := self.environment.get("DATABASE_URL", "")).startswith("postgresql:"):
            services.fill_if_empty(url, _migrated(url.rpartition("/")[0]))
        else:
            self.home.mkdir(mode=0o700, parents=True)
            shutil.copy(_migrated(""), self.home)

    def start_with_admin(self, slug):
        """Serve a new site, and return its admin. On SQLite the site is a copy, since migrating takes seconds."""
        if "DATABASE_URL" in self.environment:
            return self.start().add_user("admin", slug, "--admin")
        home, token = _home_with_admin()
        shutil.copytree(home, self.home)
        return self.start().user("admin", token, slug)

    def work(self, *arguments):
        """Start `shoal worker`."""
        self.launch([SHOAL, "worker", *arguments]).expect("Working on")
        return self

    def elsewhere(self, name):
        """The same site from another machine: the same three addresses, and a home of its own."""
        shared = {key: value for key, value in self.environment.items() if key.startswith(("SHOAL_", "DATABASE_"))}
        other = Shoal(self.folder / name, **{**shared, "SHOAL_HOME": str(self.folder / name / "home")})
        other.folder.mkdir()
        return other

    def launch(self, command):
        self.process = subprocess.Popen(
            command, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self._lines = queue.Queue()
        self._reader = threading.Thread(target=self._read, args=(self.process.stdout, self._lines), daemon=True)
        self._reader.start()
        return self

    def _read(self, stream, lines):
        with stream:
            for line in stream:
                self.printed.append(line)
                lines.put(line)
        lines.put(None)

    def expect(self, pattern):
        while (line := self._lines.get(timeout=240)) is not None:
            if found := re.search(pattern, line):
                return found
        raise AssertionError(f"The server ended without printing {pattern!r}:\n{''.join(self.printed)}")

    def stop(self, how=signal.SIGTERM):
        """Return the exit status once the server and all that share its output, its workers, are gone."""
        self.process.send_signal(how)
        status = self.process.wait(60)
        self._reader.join(60)
        assert not self._reader.is_alive()
        return status

    def user(self, name, token, slug):
        return User(name, token, url=self.url, slug=slug, folder=self.folder)

    def add_user(self, name, slug, *flags):
        return self.user(name, self.run("admin", "add-user", name, *flags).stdout.splitlines()[-1], slug)

    def publish(self, folder, by, **options):
        return self.run("benchmark", "publish", folder, SHOAL_URL=self.url, SHOAL_TOKEN=by.token, **options)


@cache
def _migrated(server):
    """A database with no records: the address of one on this server, or else SQLite's file."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    url = server and services.new_database(f"{server}/postgres")
    environment = {"SHOAL_HOME": str(folder), **({"DATABASE_URL": url} if url else {})}
    command = [sys.executable, "-P", "-m", "django", "migrate", "--settings=shoal.settings", "--skip-checks", "-v0"]
    subprocess.run(command, env=environment, check=True)
    return url or folder / "shoal.sqlite3"


@cache
def _home_with_admin():
    first = Shoal(Path(tempfile.mkdtemp(dir=os.environ["SHOAL_HOME"])))
    return first.home, first.run("admin", "add-user", "admin", "--admin").stdout.splitlines()[-1]


def without_sandbox(folder):
    """The variables of a machine on which both back ends fail, as they do where namespaces are forbidden."""
    (programs := folder / "refusing").mkdir()
    for name in ("bwrap", "unshare"):
        (programs / name).write_text(f"#!/bin/sh\necho '{name}: Operation not permitted' >&2\nexit 1\n")
        (programs / name).chmod(0o755)
    return {"PATH": f"{programs}:{os.environ['PATH']}", "SHOAL_SANDBOX": "auto"}
