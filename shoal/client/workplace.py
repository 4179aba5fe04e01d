"""Which benchmark, checkout and route a command means."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from shoal.client import logins
from shoal.client.addresses import SLUG, benchmark_of
from shoal.client.benchmark import Benchmark
from shoal.client.checkout import Checkout
from shoal.client.connection import ShoalError
from shoal.client.shapes import Route
from shoal.client.workspace import Workspace


@dataclass(frozen=True)
class Workplace:
    benchmark: Benchmark
    clone: Checkout | None
    workspace: Workspace | None = None

    @property
    def checkout(self) -> Checkout:
        if self.clone:
            return self.clone
        detail = f"This takes a checkout of {self.benchmark.slug}. Make one with `shoal join`, and work inside it."
        raise ShoalError(detail, code="no_checkout")

    def route(self, number: int | None = None) -> Route:
        """By default, the route of the branch that is checked out."""
        if number is not None:
            return self.benchmark.route(number)
        if self.workspace:
            return self.benchmark.route_of(self.workspace.branch)
        if not self.clone:
            raise ShoalError("Outside a checkout, give the route's number.", code="no_checkout")
        return self.benchmark.route_of(self.clone.branch)

    def job(self, number: int | None = None, route: int | None = None) -> int:
        """By default, the job of that route's head."""
        if number is not None:
            return number
        if job := (found := self.route(route))["job"]:
            return job["id"]
        raise ShoalError(f"The head of route {found['number']} has no job. `shoal submit` runs it.", code="no_job")


@contextmanager
def workplace(where: str | None = None, folder: Path = Path()) -> Iterator[Workplace]:
    """`where` is a benchmark's address or slug. Without it, the checkout or workspace around `folder` decides."""
    clone = Checkout.around(folder)
    if not where and (space := Workspace.around(folder)) and (not clone or space.root.is_relative_to(clone.root)):
        with logins.connect(space.server, space.account) as client:
            yield Workplace(Benchmark(client, space.slug), None, space)
        return
    named = False
    if not where:
        if not clone:
            detail = "This is no checkout of a benchmark. Run `shoal join URL` and go inside, or pass --benchmark URL."
            raise ShoalError(detail, code="no_checkout")
        server, slug = clone.server, clone.slug
    elif re.fullmatch(SLUG, where):
        server, slug = clone.server if clone else logins.default_server(), where
    else:
        (server, slug), named = benchmark_of(where), True
    account = clone.account if clone and clone.server == server else ""
    with logins.connect(server, account, named=named) as client:
        ours = clone if clone and (clone.server, clone.slug) == (server, slug) else None
        yield Workplace(Benchmark(client, slug), ours)
