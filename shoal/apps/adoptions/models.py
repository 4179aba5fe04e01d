from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check
from shoal.apps.issues.models import Comment, revision_of
from shoal.apps.routes.models import Commit, Route
from shoal.database.append_only import AppendOnly


class PullRequest(models.Model):
    """It is open, merged or closed as its route is, unless it is withdrawn."""

    route = models.OneToOneField(Route, on_delete=models.PROTECT, related_name="pull_request")
    title = models.CharField(max_length=200)
    body = models.TextField()
    author = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    edited_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True)

    @property
    def state(self) -> str:
        if self.route.state == Route.State.ADOPTED:
            return "merged"
        return "withdrawn" if self.withdrawn_at else self.route.state

    @property
    def revision(self) -> str:
        return revision_of(self.title, self.body)


class PullRequestComment(Comment):
    pull_request = models.ForeignKey(PullRequest, on_delete=models.PROTECT, related_name="comments")


class Merge(models.Model):
    """A maintainer's wish to adopt the head that they reviewed. A benchmark's merges go one at a time, oldest first."""

    class State(models.TextChoices):
        PENDING = "pending"
        MERGED = "merged"
        REFUSED = "refused"
        CANCELLED = "cancelled"

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="merges")
    route = models.ForeignKey(Route, on_delete=models.PROTECT, related_name="merges")
    head = models.ForeignKey(Commit, on_delete=models.PROTECT, related_name="+")
    # What main would become if it is still at `base`. Both are null until this merge's turn comes.
    base = models.ForeignKey(Commit, null=True, on_delete=models.PROTECT, related_name="+")
    commit = models.ForeignKey(Commit, null=True, on_delete=models.PROTECT, related_name="+")
    # Null where the server adopts by itself.
    maintainer = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")
    reason = models.TextField()
    state = models.CharField(max_length=9, choices=State, default=State.PENDING)
    message = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["route"], condition=models.Q(state="pending"), name="one_pending_merge_per_route"
            )
        ]
        indexes = [models.Index(fields=["state", "benchmark"], name="merge_queue")]

    def bystanders(self) -> list[Commit]:
        """What main would become, as each method that it changes beside the attempted one."""
        if not (self.commit and self.commit.methods and self.base):
            return []
        return [each for each in self.commit.changed_since(self.base) if each.method != self.commit.method]

    def to_run(self) -> list[Commit]:
        return [self.commit, *self.bystanders()] if self.commit else []

    def refusal_holds(self, main_id: int) -> bool:
        """Whether it was refused, and the route, main and the verifier are still as they were then."""
        unmoved = self.head_id == self.route.head_id and self.base_id == main_id
        return self.state == self.State.REFUSED and unmoved and self.benchmark.verifier.created_at < self.created_at


class Adoption(AppendOnly):
    """Main moved from `base` to `commit`. The route is null where a maintainer pushed work that was no route."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="adoptions")
    route = models.OneToOneField(Route, null=True, on_delete=models.PROTECT, related_name="adoption")
    base = models.ForeignKey(Commit, on_delete=models.PROTECT, related_name="+")
    commit = models.ForeignKey(Commit, on_delete=models.PROTECT, related_name="+")
    # The passing check that covered the commit's tree at the time.
    evidence = models.ForeignKey(Check, null=True, on_delete=models.PROTECT, related_name="+")
    maintainer = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")
    automatic = models.BooleanField(default=False)
    reason = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def verified(self) -> bool:
        return self.evidence is not None and not self.evidence.job.discredited
