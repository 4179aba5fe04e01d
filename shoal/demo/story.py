"""What the demo does once its server is up."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.notes.models import Note
from shoal.authoring.calibration import running, writing
from shoal.authoring.preparing import prepare
from shoal.client import Client
from shoal.client.publishing import publish
from shoal.core import paths
from shoal.demo import agents, cast
from verifiers.benchmark import digests, spec
from verifiers.benchmark.folder import scan

PRACTICE, OFFICIAL, GATE = "perturbation-practice", "perturbation-prediction", "planted-morphology"
SHIPPED = paths.BUNDLE / "benchmarks"


@dataclass(frozen=True)
class Story:
    client: Client
    tell: Callable[[str], None]

    def serve_folder(self, folder: Path) -> str:
        """Publish any benchmark folder, and return its page's address. What was published there since stays."""
        known = Benchmark.objects.filter(slug=spec.load(folder).slug).first()
        stays = known and folder.parent == SHIPPED
        if not stays and isinstance(spec.load(folder).prepare, spec.Simulate | spec.Plant):
            folder = _prepared_copy(folder)
        if known and (stays or _was_replaced(known, folder)):
            return f"{self.client.url}{known.get_absolute_url()}"
        benchmark = publish(self.client, folder)["benchmark"]
        self.tell(f"Published {benchmark['slug']} ({'simulated' if benchmark['simulated'] else benchmark['status']}).")
        return str(benchmark["url"])

    def play(self) -> str:
        """Return the address of the benchmark to see first."""
        self.serve_folder(SHIPPED / OFFICIAL)
        # Everything is pushed before anything is awaited, so that jobs run while the next folder is prepared.
        # The home page lists the most recently active first.
        started = {slug: self._start(slug) for slug in reversed(agents.SCRIPTS)}
        for slug, (_, branches) in started.items():
            self._finish(slug, branches)
        page = started[PRACTICE][0]
        self.tell(f"Their work is summed up in {page}digest/, beside lineage/ and notes/.")
        return page

    def _start(self, slug: str) -> tuple[str, list[str]]:
        page = self.serve_folder(SHIPPED / slug)
        branches: list[str] = []
        for script in agents.SCRIPTS[slug]:
            branches += filter(None, [self._branch_of(slug, script, branches[-1] if branches else None)])
        return page, branches

    def _finish(self, slug: str, branches: list[str]) -> None:
        routes = [agents.finished_route(self.client, slug, branch) for branch in branches]
        for route in routes:
            self.tell(f"{route['author']} pushed {route['branch']}: {_outcome(route)}")
            author = Account.objects.get(name=route["author"])
            if not (author.is_suspended or Note.objects.filter(author=author, benchmark__slug=slug).exists()):
                token = cast.agent_token(author.name)
                agents.leave_note(route, _outcome(route), url=self.client.url, token=token, slug=slug)
        if (
            slug == PRACTICE
            and Benchmark.objects.filter(slug=slug, is_closed=False, merges=None, adoptions=None).exists()
        ):
            self._adopt_best(routes)

    def _branch_of(self, slug: str, script: agents.Script, last: str | None) -> str | None:
        """An agent that has had its turn, in an earlier start, does not push again. Nor does one that was stopped."""
        for route in self.client.each(f"benchmarks/{slug}/routes/", author=script.agent):
            return str(route["branch"])
        stopped = Account.objects.filter(name=script.agent, is_suspended=True).exists()
        if stopped or Benchmark.objects.get(slug=slug).is_closed:
            return None
        as_agent = {"url": self.client.url, "token": cast.agent_token(script.agent), "slug": slug}
        return agents.attempt(script, examples=SHIPPED / slug / "examples", last=last, **as_agent)

    def _adopt_best(self, routes: list[dict[str, Any]]) -> None:
        """Main's own check may have come last, and only then is the sealed part asked about the lead."""
        while self.client.get(f"benchmarks/{PRACTICE}/main/")["stage"] == "computing":
            time.sleep(0.2)
        answered = (agents.finished_route(self.client, PRACTICE, route["branch"]) for route in routes)
        verified = {route["number"]: route for route in answered if route["confirmation"] == "confirmed"}
        for row in self.client.each(f"benchmarks/{PRACTICE}/leaderboard/"):
            if best := verified.get(row["route"]):
                self.client.post(f"benchmarks/{PRACTICE}/routes/{best['number']}/adopt/", head=best["head"])
                self.tell(f"{cast.ADMIN} adopted {best['branch']}.")
                return


def _was_replaced(benchmark: Benchmark, folder: Path) -> bool:
    """Whether this folder's verifier is one that a later version has corrected."""
    digest = digests.verifier_digest(spec.load(folder), scan(folder))
    return digest != benchmark.verifier.digest and benchmark.verifiers.filter(digest=digest).exists()


def _prepared_copy(folder: Path) -> Path:
    """Data is generated under the server's home, where the next start finds the same seed."""
    copy: Path = settings.HOME / "demo" / spec.load(folder).slug
    copy.parent.mkdir(mode=0o700, exist_ok=True)
    shutil.copytree(folder, copy, dirs_exist_ok=True, copy_function=shutil.copyfile)
    prepare(copy)
    if folder == SHIPPED / GATE:
        calibration = running.calibrate(copy)
        writing.record(copy, calibration)
        if calibration.gap:
            writing.freeze(copy, calibration)
    return copy


def _outcome(route: dict[str, Any]) -> str:
    check = route["check"]
    if check is None:
        return f"its job failed. {route['job']['message']}"
    score = "" if check["score"] is None else f", with a score of {check['score']:.2f}"
    return f"{check['verdict']}{score}. {route['confirmation_note']}".strip()
