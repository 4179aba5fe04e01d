"""The agents' accounts, and the data that they share."""

import threading
from urllib.parse import quote

from shoal.agents.journal import Journal
from shoal.client import Benchmark, Client, ShoalError, data
from shoal.client.shapes import Details


def enrol(owner: Client, journal: Journal, names: list[str]) -> None:
    """See that each has an account, a live token and an equal share of the quota."""
    known = {each["name"].lower() for each in owner.each("agents/", limit=500)}
    live = {(each["account"].lower(), each["ending"]) for each in owner.each("tokens/", limit=500)}
    for name in names:
        token = journal.state.tokens.get(name, "")
        if name.lower() not in known:
            token = owner.post("agents/", name=name)["token"]
        elif (name.lower(), token[-4:]) not in live:
            token = owner.post("tokens/", name="Launcher", account=name)["token"]
        if token != journal.state.tokens.get(name):
            journal.state.tokens[name] = token
            journal.save()
        owner.request("PATCH", f"agents/{name}/", json={"quota_share": 1 / len(names)})


def require_no_rights(benchmark: Benchmark, names: list[str]) -> None:
    """Whoever steers such an agent could read the key."""
    maintainers = {each["name"].lower() for each in benchmark.client.each(benchmark.path("maintainers/"))}
    for name in names:
        if name.lower() in maintainers:
            raise ShoalError(f"{name} is a maintainer here, and must not be left alone. Give another --name.")


class SharedData:
    """One copy of the public data, which all agents see read-only."""

    def __init__(self, benchmark: Benchmark, journal: Journal) -> None:
        self._benchmark, self._folder = benchmark, journal.data
        self._verifier, self._lock = "", threading.Lock()

    def renew(self, details: Details, progress: data.Progress = data.no_progress) -> None:
        with self._lock:
            if self._verifier == details["verifier"]["digest"]:
                return
            self._folder.mkdir(exist_ok=True)
            files, partial = self._benchmark.data(), self._folder.with_name("downloads")
            for file in files:
                data.bring(self._benchmark, f"data/{quote(file['name'])}", file, self._folder, partial, progress)
            wanted = {self._folder / file["name"] for file in files}
            for path in (self._folder, *self._folder.rglob("*")):
                if path.is_dir() or path in wanted:
                    path.chmod(0o755 if path.is_dir() else 0o444)
                else:
                    path.unlink()
            self._verifier = details["verifier"]["digest"]
