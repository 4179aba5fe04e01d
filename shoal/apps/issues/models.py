import hashlib
import json

from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark


def revision_of(*texts: str) -> str:
    """It changes whenever they do, so an edit can say which wording it began from."""
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]


class Issue(models.Model):
    class State(models.TextChoices):
        OPEN = "open"
        CLOSED = "closed"

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="issues")
    number = models.PositiveIntegerField()
    title = models.CharField(max_length=200)
    body = models.TextField()
    author = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="issues")
    state = models.CharField(max_length=6, choices=State, default=State.OPEN)
    claimant = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="claims")
    claimed_until = models.DateTimeField(null=True)
    is_hidden = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "number"], name="one_issue_per_number")]
        indexes = [models.Index(fields=["claimed_until"], name="claims")]

    def get_absolute_url(self) -> str:
        return f"{self.benchmark.get_absolute_url()}issues/{self.number}/"

    @property
    def revision(self) -> str:
        return revision_of(self.title, self.body)

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    @property
    def holder(self) -> Account | None:
        """Who has a claim that has not run out."""
        return self.claimant if self.claimed_until and self.claimed_until > timezone.now() else None


class Comment(models.Model):
    author = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    edited_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_by = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")

    class Meta:
        abstract = True

    @property
    def revision(self) -> str:
        return revision_of(self.body)


class IssueComment(Comment):
    issue = models.ForeignKey(Issue, on_delete=models.PROTECT, related_name="comments")
