from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.webhooks.addresses import URL_CHARACTERS


class Webhook(models.Model):
    class State(models.TextChoices):
        ACTIVE = "active"
        FAILING = "failing"
        # While the account that added it is suspended.
        HELD = "held"

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="webhooks")
    url = models.CharField(max_length=URL_CHARACTERS)
    # Signing takes the secret itself, so no hash would do.
    secret = models.CharField(max_length=100)
    # Empty for all.
    types = models.JSONField(default=list)
    added_by = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")
    # Every event up to this one is delivered, skipped or not wanted.
    cursor = models.BigIntegerField()
    # Of the next event, and when it may be tried again.
    failures = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField(null=True)
    # Whoever raises the turn sends, until the lease ends. Their writes must match it.
    turn = models.BigIntegerField(default=0)
    leased_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "url"], name="one_webhook_per_address")]

    @property
    def state(self) -> State:
        if self.added_by.is_suspended:
            return self.State.HELD
        return self.State.FAILING if self.failures else self.State.ACTIVE


class Delivery(models.Model):
    """One attempt to hand one event over."""

    class Outcome(models.TextChoices):
        DELIVERED = "delivered"
        FAILED = "failed"
        SKIPPED = "skipped"

    webhook = models.ForeignKey(Webhook, on_delete=models.CASCADE, related_name="deliveries")
    event = models.BigIntegerField()
    type = models.CharField(max_length=40)
    attempt = models.PositiveIntegerField()
    outcome = models.CharField(max_length=9, choices=Outcome)
    # The receiver's HTTP status, if it gave one. Nothing else of its answer is read.
    status = models.PositiveSmallIntegerField(null=True)
    problem = models.TextField(blank=True)
    seconds = models.FloatField(default=0)
    at = models.DateTimeField(default=timezone.now)
