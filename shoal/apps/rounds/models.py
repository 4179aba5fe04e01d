from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark, address_of


class Ending(models.TextChoices):
    FINISHED = "finished"
    FAILED = "failed"
    STALLED = "stalled"
    TIMED_OUT = "timed_out"
    STOPPED = "stopped"
    LOST = "lost"


WENT_WRONG = (Ending.FAILED, Ending.STALLED, Ending.TIMED_OUT)


class Round(models.Model):
    """Null is unknown. All of it is public, but for its prompt and its transcript."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="rounds")
    agent = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="rounds")
    number = models.PositiveIntegerField()
    started_at = models.DateTimeField(default=timezone.now)
    # The feed's newest event when it began.
    cursor = models.BigIntegerField()
    ending = models.CharField(max_length=9, choices=Ending, blank=True)
    remark = models.CharField(max_length=200, blank=True)
    seconds = models.FloatField(null=True)
    model = models.CharField(max_length=200, blank=True)
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cost_usd = models.FloatField(null=True)
    cost_is_calculated = models.BooleanField(default=False)
    # The numbers of those that it pushed to.
    routes = models.JSONField(default=list)
    # Stored files.
    prompt = models.CharField(max_length=71, blank=True)
    transcript = models.CharField(max_length=71, blank=True)
    stored_bytes = models.BigIntegerField(default=0)
    published = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["benchmark", "id"], name="rounds_in_order"),
            models.Index(fields=["benchmark", "started_at"], name="rounds_by_time"),
            models.Index(fields=["agent", "stored_bytes"], name="rounds_stored"),
        ]

    def get_absolute_url(self) -> str:
        return f"{address_of(self.benchmark_id)}rounds/{self.id}/"
