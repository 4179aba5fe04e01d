"""The site inside the test's process. Git and the sandbox are real; the test decides when workers take a turn."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from shoal.apps.accounts import services as accounts
from shoal.apps.benchmarks.models import repository_of
from shoal.asgi import application
from shoal.client import Client
from shoal.client.publishing import publish
from shoal.composition import services as composition
from shoal.flow import upkeep, work
from tests.support import sums
from tests.support.users import PASSWORD, User, until


@contextmanager
def web_server():
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    config = uvicorn.Config(application, lifespan="off", ws="none", log_config=None, timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        until(lambda: server.started)
        yield url
    finally:
        server.should_exit = True
        thread.join()


def _add_person(name, **options):
    account = accounts.add_person(name=name, password=PASSWORD, **options)
    return accounts.make_token(actor=account, account=account, name="Tests").secret


class _LocalUser(User):
    def _clone_to_push_from(self):
        """From the disk, which spares the server three requests. The push itself goes over HTTP."""
        clone = self._clone(repository_of(self.slug).path)
        clone.git("remote", "set-url", "origin", self.git_url)
        return clone


class Site:
    """One cast for all tests. `agent` belongs to `owner`; only `admin` starts as a maintainer."""

    def __init__(self, url, folder, tokens=None):
        self.url, self.folder, self._users = url, folder, []
        self.benchmark = sums.write(folder / "sums", sums.FILES)
        self.tokens = tokens or {
            "admin": _add_person("admin", is_admin=True),
            "owner": _add_person("owner"),
            "outsider": _add_person("outsider"),
            "agent": accounts.add_agent(actor=accounts.find_account("owner"), name="agent").secret,
        }
        self.visitor = self._user("visitor", None)
        self.admin, self.owner, self.outsider, self.agent = (self._user(*each) for each in self.tokens.items())

    def person(self, name):
        return self.holder_of(name, _add_person(name))

    def holder_of(self, name, token):
        user = self._user(name, token)
        user.slug = self.visitor.slug
        return user

    def maintainer(self, name="maintainer"):
        user = self.person(name)
        assert self.admin.post("maintainers/", name=name).status_code == 201
        return user

    def _user(self, name, token):
        self._users.append(_LocalUser(name, token, url=self.url, slug="sums", folder=self.folder))
        return self._users[-1]

    def publish(self, folder=None, by=None):
        with Client(self.url, (by or self.admin).token) as client:
            publication = publish(client, folder or self.benchmark)
        for user in self._users:
            user.slug = publication["benchmark"]["slug"]
        return publication

    def work(self):
        """Let workers and upkeep go on until nothing is left to do."""
        upkeep.land_merges()
        while upkeep.tend_suites() or work.run_next_scoring() or work.run_next_job():
            upkeep.land_merges()

    def compose(self):
        """Let a worker make the curves that are wanted. Return whether there were any."""
        composition.note_changes()
        return composition.run_next()

    def checked(self, branch, files, by=None):
        """Push a route, and see it through to its check."""
        clone = (by or self.agent).push(branch, files)
        self.work()
        return clone

    def close(self):
        for user in self._users:
            user.http.close()
