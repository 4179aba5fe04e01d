from django.db import models

from shoal.apps.accounts.models import Account
from shoal.database.append_only import AppendOnly


class EventType(models.TextChoices):
    BENCHMARK_OPENED = "benchmark.opened"
    BENCHMARK_UPDATED = "benchmark.updated"
    BENCHMARK_CLOSED = "benchmark.closed"
    BENCHMARK_REOPENED = "benchmark.reopened"
    VERIFIER_PUBLISHED = "verifier.published"
    VERIFIER_FAILED = "verifier.failed"
    KEY_RELEASED = "key.released"
    MAINTAINER_ADDED = "maintainer.added"
    MAINTAINER_REMOVED = "maintainer.removed"
    ASSET_ADDED = "asset.added"
    ISSUE_OPENED = "issue.opened"
    ISSUE_EDITED = "issue.edited"
    ISSUE_COMMENTED = "issue.commented"
    ISSUE_COMMENT_EDITED = "issue.comment_edited"
    ISSUE_COMMENT_WITHDRAWN = "issue.comment_withdrawn"
    ISSUE_CLAIMED = "issue.claimed"
    ISSUE_RELEASED = "issue.released"
    ISSUE_CLOSED = "issue.closed"
    ISSUE_REOPENED = "issue.reopened"
    NOTE_ADDED = "note.added"
    NOTE_WITHDRAWN = "note.withdrawn"
    ROUTE_OPENED = "route.opened"
    ROUTE_PUSHED = "route.pushed"
    ROUTE_CONFLICTED = "route.conflicted"
    ROUTE_CLOSED = "route.closed"
    ROUTE_DISQUALIFIED = "route.disqualified"
    ROUTE_REINSTATED = "route.reinstated"
    ROUTE_ADOPTED = "route.adopted"
    MAIN_PUSHED = "main.pushed"
    JOB_QUEUED = "job.queued"
    JOB_REUSED = "job.reused"
    JOB_STARTED = "job.started"
    JOB_FINISHED = "job.finished"
    CHECK_FINISHED = "check.finished"
    CONFIRMATION_ASKED = "confirmation.asked"
    CONFIRMATION_FINISHED = "confirmation.finished"
    PULL_REQUEST_OPENED = "pull_request.opened"
    PULL_REQUEST_EDITED = "pull_request.edited"
    PULL_REQUEST_WITHDRAWN = "pull_request.withdrawn"
    PULL_REQUEST_COMMENTED = "pull_request.commented"
    PULL_REQUEST_COMMENT_EDITED = "pull_request.comment_edited"
    PULL_REQUEST_COMMENT_WITHDRAWN = "pull_request.comment_withdrawn"
    MERGE_REQUESTED = "merge.requested"
    MERGE_REFUSED = "merge.refused"
    MERGE_CANCELLED = "merge.cancelled"


class Counter(models.Model):
    """The last event's id, in one row.

    A sequence hands out ids that may commit out of order, and a reader that is past a late one never sees it.
    This row stays locked until its transaction commits, so ids appear in order.
    """

    value = models.BigIntegerField(default=0)


class Event(AppendOnly):
    id = models.BigIntegerField(primary_key=True)
    benchmark_id = models.BigIntegerField()
    type = models.CharField(max_length=40)
    at = models.DateTimeField()
    actor = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="events")
    path = models.CharField(max_length=300)
    summary = models.TextField()
    data = models.JSONField()
    # The numbers of the route and the issue on whose timelines the event stands.
    route = models.PositiveIntegerField(null=True)
    issue = models.PositiveIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["benchmark_id", "id"], name="feed"),
            models.Index(fields=["benchmark_id", "route", "id"], name="route_timeline"),
            models.Index(fields=["benchmark_id", "issue", "id"], name="issue_timeline"),
        ]

    @property
    def slug(self) -> str:
        """Its benchmark's. Every subject's page lies under /b/SLUG/."""
        return self.path.split("/")[2]


class HiddenEvent(models.Model):
    """The event repeats words of this account, which an admin has hidden."""

    event = models.ForeignKey(Event, on_delete=models.PROTECT, related_name="+")
    account = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["event", "account"], name="hidden_once")]


class Presence(models.Model):
    """An account read or wrote something of a benchmark within the five minutes that begin at `slot`."""

    benchmark_id = models.BigIntegerField()
    slot = models.DateTimeField()
    account = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="presences")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark_id", "slot", "account"], name="present_once")]
