from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark, address_of
from shoal.apps.challenges import privacy
from shoal.apps.issues.models import Issue
from shoal.database.prepared import Prepared
from shoal.methods.layout import TOP, Layout
from shoal.runner.job_config import JobConfig
from verifiers.ranking import MAIN


class Commit(models.Model):
    """A commit that may be run, as one of its methods. A hidden ref keeps it reachable.

    Each commit has a row for the method at its top, even if it lacks that. Main and adoptions name this row.
    """

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="commits")
    sha = models.CharField(max_length=40)
    method = models.CharField(max_length=40, default=TOP)
    # Of the files that the method's job sees.
    tree = models.CharField(max_length=40)
    # The same for each of its methods. Empty if it has no folders of methods.
    methods = models.JSONField(default=dict)
    # For its author, of a folder that looks like a method and is none.
    remark = models.TextField(default="")
    subject = models.TextField()
    # Why it cannot be run.
    problem = models.TextField(default="")
    # Its shoal.toml.
    asked = models.JSONField(default=dict)
    # The route whose head it was first.
    first_route = models.ForeignKey("Route", null=True, on_delete=models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "sha", "method"], name="one_commit_per_method")]
        indexes = [models.Index(fields=["benchmark", "tree"], name="commits_by_tree")]

    @property
    def short(self) -> str:
        return self.sha[:7]

    @property
    def config(self) -> JobConfig:
        return JobConfig.model_validate(self.asked)

    @property
    def layout(self) -> Layout:
        return Layout(tuple(sorted(self.methods.keys() - {TOP})), TOP in self.trees)

    @property
    def trees(self) -> dict[str, str]:
        return self.methods or {TOP: self.tree}

    @property
    def source(self) -> str:
        """What git can archive. A method's own tree is only worked out, and is not in the repository."""
        return self.sha if self.methods else self.tree

    def as_each_method(self) -> list["Commit"]:
        """The rows of those that it has, which `commits.stored_whole` has made."""
        if not self.methods:
            return [self]
        rows = Commit.objects.filter(benchmark=self.benchmark_id, sha=self.sha, method__in=self.methods)
        return sorted(rows, key=lambda row: row.method)

    def changed_since(self, base: "Commit") -> list["Commit"]:
        """The rows of the methods whose jobs see anything else than in `base`."""
        return [row for row in self.as_each_method() if base.trees.get(row.method) != row.tree]


class RouteQuerySet(models.QuerySet["Route"]):
    def attempts(self) -> "RouteQuerySet":
        """Routes in the glossary's sense: all but main."""
        return self.filter(number__gt=MAIN)

    def disqualified(self) -> "RouteQuerySet":
        return self.filter(disqualified__gt="")

    def disqualified_by_a_maintainer(self) -> "RouteQuerySet":
        return self.disqualified().filter(repeats=None, is_hidden=False)


class Route(models.Model):
    """A branch. Main is kept as route 0, since it is run and checked like any other."""

    class State(models.TextChoices):
        OPEN = "open"
        ADOPTED = "adopted"
        CLOSED = "closed"

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="routes")
    number = models.PositiveIntegerField()
    branch = models.CharField(max_length=200)
    head = models.ForeignKey(Commit, on_delete=models.PROTECT, related_name="+")
    # Null for main, and for a branch that the operator made on disk.
    author = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="routes")
    issue = models.ForeignKey(Issue, null=True, on_delete=models.PROTECT, related_name="routes")
    state = models.CharField(max_length=7, choices=State, default=State.OPEN)
    # False once the branch is deleted, or goes on after adoption as a new route.
    has_branch = models.BooleanField(default=True)
    # False while the head is only saved: it was pushed with `-o no-job`, or its job was cancelled.
    wants_job = models.BooleanField(default=True)
    started_from = models.ForeignKey("self", null=True, on_delete=models.PROTECT, related_name="offshoots")
    # The route at a suite's home whose head this one follows. Such a copy has no branch.
    copy_of = models.ForeignKey("self", null=True, on_delete=models.PROTECT, related_name="copies")
    # The files in which the head conflicts with main, and main's commit when that was tried.
    conflicts = models.JSONField(default=list)
    tried_against = models.ForeignKey(Commit, null=True, on_delete=models.PROTECT, related_name="+")
    # A maintainer's public reason why it neither ranks nor may be adopted.
    disqualified = models.TextField(blank=True)
    disqualified_at = models.DateTimeField(null=True)
    # Its head at that time.
    judged = models.ForeignKey(Commit, null=True, on_delete=models.PROTECT, related_name="+")
    # A route that had the very same work when this one was disqualified. Then it is a duplicate, and the work stays.
    stands_as = models.ForeignKey("self", null=True, on_delete=models.PROTECT, related_name="+")
    # The disqualified route whose work it repeats. That stays noted if a maintainer reinstates this one alone.
    repeats = models.ForeignKey("self", null=True, on_delete=models.PROTECT, related_name="repeated_by")
    # The disqualified route whose head is in its history, which only git can tell.
    continues = models.ForeignKey("self", null=True, on_delete=models.PROTECT, related_name="continued_by")
    is_hidden = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    pushed_at = models.DateTimeField(default=timezone.now)

    objects = RouteQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["benchmark", "number"], name="one_route_per_number"),
            models.UniqueConstraint(
                fields=["benchmark", "branch"], condition=models.Q(has_branch=True), name="one_route_per_branch"
            ),
        ]
        indexes = [
            models.Index(fields=["benchmark", "branch"], name="routes_by_branch"),
            models.Index(fields=["benchmark", "author", "id"], name="routes_by_author"),
            models.Index(fields=["benchmark", "state", "tried_against"], name="untried_routes"),
            models.Index(fields=["benchmark"], condition=models.Q(disqualified__gt=""), name="barred"),
        ]

    def get_absolute_url(self) -> str:
        return address_of(self.benchmark_id) + ("main/" if self.is_main else f"routes/{self.number}/")

    @property
    def is_main(self) -> bool:
        return self.number == MAIN

    @property
    def is_visible(self) -> bool:
        """To the present viewer. `privacy.routes_in` says the same to the database."""
        circle = privacy.circle_in(self.benchmark_id)
        return circle is None or self.is_main or self.state == self.State.ADOPTED or self.author_id in circle

    @property
    def title(self) -> str:
        """What to call it where it may be another team's."""
        return self.branch if self.is_visible else f"private route {self.number}"

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    @property
    def issue_number(self) -> int | None:
        return self.issue.number if self.issue else None

    @property
    def origin_number(self) -> int | None:
        return self.started_from.number if self.started_from else None

    @property
    def credit(self) -> str:
        """Words to follow the route's name in a sentence."""
        origin = self.started_from
        return f", which builds on {origin.title} by {origin.author or 'the operator'}" if origin else ""


class Parent(models.Model):
    """A route took in another's work: by starting from it, by merging it, or through main."""

    route = models.ForeignKey(Route, on_delete=models.PROTECT, related_name="parents")
    # The route's first head that held it.
    head = models.ForeignKey(Commit, on_delete=models.PROTECT, related_name="+")
    # Main itself, where its commit is no route's adoption.
    parent = models.ForeignKey(Route, on_delete=models.PROTECT, related_name="children")
    commit = models.ForeignKey(Commit, on_delete=models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["route", "commit"], name="one_parent_per_commit")]


class Push(models.Model):
    """Who asked for which refs. It is written before git acts, so that a branch has its author even after a crash."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="pushes")
    account = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="pushes")
    # Branch to commit; null deletes.
    wanted = models.JSONField()
    wants_jobs = models.BooleanField(default=True)
    settled = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["benchmark"], condition=models.Q(settled=False), name="unsettled_pushes")]


def main_of(benchmark: Benchmark) -> Route:
    main = _main.get(benchmark.id)
    main.benchmark = benchmark
    return main


@Prepared
def _main(benchmark: int) -> models.QuerySet[Route]:
    return Route.objects.select_related("head").filter(benchmark=benchmark, number=MAIN)


def route_on(benchmark: Benchmark, branch: str) -> Route | None:
    """The one that has the branch now."""
    if route := _on_branch.first(benchmark.id, branch):
        route.benchmark = benchmark
    return route


@Prepared
def _on_branch(benchmark: int, branch: str) -> models.QuerySet[Route]:
    return Route.objects.select_related("head").filter(benchmark=benchmark, branch=branch, has_branch=True)


@Prepared
def judged_in(benchmark: int) -> models.QuerySet[Route]:
    return Route.objects.disqualified_by_a_maintainer().filter(benchmark=benchmark)
