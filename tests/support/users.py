"""An account as the server meets it: over HTTP, and through ordinary git."""

import hashlib
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import httpx

from tests.support.sums import write

PASSWORD = "correct horse battery"
# It closes an idle connection after 5 s, and a request sent just then would be lost.
_BEFORE_THE_SERVER = httpx.Limits(keepalive_expiry=2)


def until(condition, seconds=120):
    """Wait for `condition` to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.03)
    return value


class User:
    def __init__(self, name, token, *, url, slug, folder):
        self.name, self.token, self.url, self.slug, self.folder = name, token, url, slug, folder
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Plain HTTP needs no certificates, and loading them takes longer than most requests.
        self.http = httpx.Client(base_url=url, headers=headers, timeout=90, verify=False, limits=_BEFORE_THE_SERVER)

    def request(self, method, path, **options):
        """A path without a leading slash is relative to the benchmark's API."""
        whole = path if path.startswith("/") else f"/api/v1/benchmarks/{self.slug}/{path}"
        return self.http.request(method, whole, **options)

    def get(self, path="", **params):
        response = self.request("GET", path, params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, path, **body):
        return self.request("POST", path, json=body)

    def upload(self, content):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        sent = self.request("PATCH", f"/api/v1/uploads/{digest}/?offset=0&size={len(content)}", content=content)
        assert sent.json()["complete"]
        return digest

    def route(self, branch):
        return self.get("routes/", branch=branch)["results"][0]

    def finished(self, branch):
        return until(lambda: (route := self.route(branch))["stage"] != "computing" and route)

    def adopt(self, branch, **body):
        route = self.route(branch)
        return self.post(f"routes/{route['number']}/adopt/", **{"head": route["head"], **body})

    def feed(self, **params):
        return self.get(f"/b/{self.slug}/activity.json", **params)

    def events(self, kind=None):
        events, cursor = [], 0
        while (page := self.feed(after=cursor))["events"]:
            events += page["events"]
            cursor = page["cursor"]
        return [event for event in events if kind in (None, event["type"])]

    def page(self, path, status=200, **options):
        """The HTML of a page. A path without a leading slash is relative to the benchmark's."""
        response = self.http.get(self.page_path(path), **options)
        assert response.status_code == status, response.text
        return response.text

    def submit(self, path, **fields):
        """Send a page's form, as a browser without JavaScript does."""
        if "csrftoken" not in self.http.cookies:
            self.page("/login/")
        fields["csrfmiddlewaretoken"] = self.http.cookies["csrftoken"]
        return self.http.post(self.page_path(path), data=fields, follow_redirects=True)

    def logged_in(self):
        assert self.submit("/login/", username=self.name, password=PASSWORD).url.path == "/"
        return self

    def page_path(self, path):
        return path if path.startswith("/") else f"/b/{self.slug}/{path}"

    @property
    def git_url(self):
        login = f"{self.name}:{self.token}@" if self.token else ""
        return self.url.replace("://", f"://{login}") + f"/b/{self.slug}.git"

    def clone(self):
        return self._clone(self.git_url)

    def _clone(self, source):
        clone = Clone(Path(tempfile.mkdtemp(dir=self.folder, prefix="clone-")), self.name)
        clone.git("clone", "--template=", "--config", "maintenance.auto=false", source, ".")
        return clone

    def _clone_to_push_from(self):
        return self.clone()

    def push(self, branch, files, message="Try something"):
        """Push a new branch that differs from main in `files`."""
        clone = self._clone_to_push_from()
        clone.commit(files, message)
        clone.git("push", "origin", f"HEAD:refs/heads/{branch}")
        return clone


class Clone:
    def __init__(self, folder, name):
        self.folder, self.name = folder, name
        identity = {"NAME": name, "EMAIL": f"{name}@example.org"}
        self.environment = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_TERMINAL_PROMPT": "0",
            **{f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()},
        }

    def _run(self, arguments, stdin=None):
        options = {"capture_output": True, "text": True, "errors": "replace", "timeout": 120, "input": stdin}
        return subprocess.run(["git", *arguments], cwd=self.folder, env=self.environment, **options)

    def git(self, *arguments, stdin=None):
        done = self._run(arguments, stdin)
        assert done.returncode == 0, done.stderr
        return (done.stdout + done.stderr).strip()

    def tried(self, *arguments):
        """What git says, whether or not it fails."""
        return self._run(arguments).stderr

    def refused(self, *arguments):
        """What git prints when it fails, as it must."""
        done = self._run(arguments)
        assert done.returncode != 0, done.stderr
        return done.stderr

    def commit(self, files, message="Try something"):
        write(self.folder, files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def remote(self, branch):
        found = re.match("[0-9a-f]{40}", self.git("ls-remote", "origin", f"refs/heads/{branch}"))
        return found and found[0]
