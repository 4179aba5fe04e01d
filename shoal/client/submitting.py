"""Pushing a branch, and seeing its head through to a check."""

import math
import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass

from tenacity import Retrying, retry_if_exception, wait_fixed

from shoal.client import secrets
from shoal.client.benchmark import Benchmark
from shoal.client.checkout import Checkout
from shoal.client.connection import ShoalError, as_asked, is_outage
from shoal.client.shapes import Job, Route

Tell = Callable[[str], None]

_OUTAGE_SECONDS = 120
_PAUSE_SECONDS = 0.25


def submit(benchmark: Benchmark, checkout: Checkout, *, message: str = "", run: bool = True) -> Route:
    """Push the current branch. With a `message`, first commit every change."""
    branch = checkout.branch
    if branch == "main":
        raise ShoalError("A route needs a branch of its own. Make one: git switch -c ISSUE-my-idea", code="on_main")
    benchmark.client.get("me/")  # git's own words for a missing or revoked token are obscure.
    _commit(checkout, message)
    try:
        push(benchmark, checkout, branch, run=run)
    except ShoalError as error:
        # git advises a pull, which after a rebase would bring the old commits back.
        if "(non-fast-forward)" not in error.detail:
            raise
        detail = (
            f"The server's {branch} has commits that yours lacks. If you amended or rebased them, replace them: "
            f"git push --force-with-lease origin {shlex.quote(branch)}. Otherwise pull them first."
        )
        raise ShoalError(detail, code="diverged") from error
    route = benchmark.route_of(branch)
    if run and route["state"] == "open" and (not route["job"] or route["job"]["origin"] == "uploaded"):
        benchmark.run(route["number"])
        return benchmark.route(route["number"])
    return route


def push(benchmark: Benchmark, checkout: Checkout, branch: str, *, run: bool) -> None:
    secrets.require_none_unpushed(checkout, branch)
    options = {"set_upstream": True, "no_follow_tags": True, "push_option": None if run else "no-job"}
    checkout.git_as(benchmark.client.token).push("origin", f"refs/heads/{branch}:refs/heads/{branch}", **options)


def _commit(checkout: Checkout, message: str) -> None:
    git = checkout.git()
    if unmerged := git.diff(name_only=True, diff_filter="U").splitlines():
        detail = f"The merge is not resolved in {_some(unmerged)}. Edit each file, `git add` it, and submit again."
        raise ShoalError(detail, code="unresolved")
    changes = [line.strip() for line in git.status(porcelain=True, untracked_files="normal").splitlines()]
    if not changes and checkout.git_path("MERGE_HEAD").exists():
        changes = ["the merge"]  # One that was resolved by keeping this side changes no file.
    if changes and not message:
        advice = "Commit or ignore them, or give a message to commit them all."
        raise ShoalError(f"The job would not see these changes: {_some(changes)}. {advice}", code="uncommitted")
    if changes:
        secrets.require_none_in_changes(checkout, message)
        git.add(all=True)
        git.commit(message=message)


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (", …" if names[5:] else "")


@dataclass
class Watch:
    """Follows one head. `tell` hears why its job waits, and `show_log` gets each line of the log once."""

    benchmark: Benchmark
    route: Route
    tell: Tell = lambda sentence: None
    show_log: Tell | None = None
    _shown: str = ""
    _told: str = ""
    _cursor: int | None = None

    def until_checked(self, seconds: float = math.inf) -> Route:
        """The route once it is no longer computing, or as it stands after `seconds`."""
        self._persist(self._look, time.monotonic() + seconds)
        return self.route

    def until_ended(self, job: Job) -> Job:
        """Follow a job that leads to no check, wherever the route's head goes meanwhile."""

        def look(deadline: float) -> bool:
            nonlocal job
            self._report(job := self.benchmark.job(job["id"]))
            if job["state"] not in ("queued", "running"):
                return True
            self._cursor = self.benchmark.feed(types="job").read(after=self._cursor, wait=1)["cursor"]
            return False

        self._cursor = self.benchmark.feed(types="job").read(limit=1)["cursor"]
        self._persist(look, math.inf)
        return job

    def _persist(self, look: Callable[[float], bool], deadline: float) -> None:
        retrying = Retrying(
            retry=retry_if_exception(is_outage),
            wait=as_asked(wait_fixed(_PAUSE_SECONDS)),
            stop=lambda state: time.monotonic() > min(state.start_time + _OUTAGE_SECONDS, deadline),
            before_sleep=lambda state: self._tell_once("The server does not answer. Trying again."),
            reraise=True,
        )
        while not retrying(look, deadline):
            time.sleep(_PAUSE_SECONDS)

    def _look(self, deadline: float) -> bool:
        feed = self.benchmark.feed(types="job,check,route")
        if self._cursor is None:
            self._cursor = feed.read(limit=1)["cursor"]
        route = self.benchmark.route(self.route["number"])
        if route["head"] != self.route["head"]:
            raise ShoalError(f"Route {route['number']} has moved on to {route['head'][:7]}.", code="superseded")
        if not route["job"] and (awaited := self.route["job"]):
            # A route lets go of a job that is cancelled, but whoever waited for it must hear how it ended.
            route["job"] = self.benchmark.job(awaited["id"])
        self.route, job = route, route["job"]
        if job:
            self._report(job)
        if route["stage"] != "computing" or (left := deadline - time.monotonic()) <= 0:
            return True
        # A growing log makes no event, so a running job is asked about more often.
        wait = 1 if job and job["state"] == "running" and self.show_log else 15
        self._cursor = feed.read(after=self._cursor, wait=min(wait, left))["cursor"]
        return False

    def _report(self, job: Job) -> None:
        if job["state"] == "queued":
            if waiting := self.benchmark.job(job["id"]).get("waiting"):
                self._tell_once(waiting["sentence"])
        elif self.show_log:
            log = self.benchmark.log(job["id"])
            if job["state"] == "running":
                log = log[: log.rfind("\n") + 1]
            if not log.startswith(self._shown):
                self.tell("The job was started again.")
                self._shown = ""
            if fresh := log[len(self._shown) :]:
                self.show_log(fresh.removesuffix("\n"))
            self._shown = log

    def _tell_once(self, sentence: str) -> None:
        if sentence != self._told:
            self.tell(sentence)
        self._told = sentence
