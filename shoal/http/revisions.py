"""From the revision and path in an address to things in git, or a 404 that says what is missing, and back."""

import re
from dataclasses import dataclass
from urllib.parse import quote

from django.http import Http404

from shoal.apps.activity.hiding import HIDDEN
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges.privacy import seen_routes
from shoal.apps.routes.models import Route
from shoal.flow import team_repositories
from shoal.git import history, trees
from shoal.http import lookups
from verifiers.ranking import MAIN

HISTORY_PAGE = 50
LAST_PAGE = 1_000_000


@dataclass(frozen=True)
class Revision:
    benchmark: Benchmark
    # As in addresses: "main", "route-3" or a commit's id.
    name: str
    sha: str
    route: Route | None = None

    @property
    def label(self) -> str:
        return self.route.branch if self.route else self.sha[:7]

    @property
    def pinned(self) -> "Revision":
        return Revision(self.benchmark, self.sha, self.sha)

    def url(self, view: str, path: str = "") -> str:
        return f"{self.benchmark.get_absolute_url()}{view}/{self.name}/{quote(path)}"

    def api_url(self, view: str, path: str = "") -> str:
        return f"/api/v1/benchmarks/{self.benchmark.slug}/{view}/{self.name}/{quote(path)}"

    def entry(self, path: str) -> trees.Entry:
        if found := trees.find(self.benchmark.repository, self.sha, path.removesuffix("/")):
            return found
        raise Http404(f"There is no file or folder {path} in {self.label}.")

    def history(self, page: int) -> tuple[list[history.LoggedCommit], bool]:
        """One page of commits, counting from 1, and whether there are older ones."""
        skip = (page - 1) * HISTORY_PAGE
        found = history.commits(self.benchmark.repository, self.sha, skip=skip, limit=HISTORY_PAGE + 1)
        if not found:
            raise Http404(f"There is no page {page} in the history of {self.label}.")
        return found[:HISTORY_PAGE], len(found) > HISTORY_PAGE


def revision(benchmark: Benchmark, name: str) -> Revision:
    numbered = re.fullmatch("route-([1-9][0-9]{0,8})", name)
    if name != "main" and not numbered:
        return commit(benchmark, name)
    number = int(numbered[1]) if numbered else MAIN
    route = lookups.one(
        benchmark.routes.filter(seen_routes(benchmark.id), number=number, is_hidden=False).select_related("head"),
        f"route {number} in {benchmark.slug}",
    )
    return Revision(benchmark, name, route.head.sha, route)


def commit(benchmark: Benchmark, prefix: str) -> Revision:
    found = history.matching(team_repositories.seen(benchmark), prefix)
    if not found or benchmark.commits.filter(sha=found[0], first_route__is_hidden=True, subject=HIDDEN).exists():
        raise Http404(f"There is no commit {prefix} in {benchmark.slug}.")
    if len(found) > 1:
        raise Http404(f"The ids of {len(found)} commits start with {prefix}. Give more of the id.")
    return Revision(benchmark, found[0], found[0])


def patch_url(benchmark: Benchmark, base: str, head: str) -> str:
    return f"{benchmark.get_absolute_url()}diff/{base}..{head}.diff"
