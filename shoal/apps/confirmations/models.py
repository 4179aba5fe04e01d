from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark, Verifier
from shoal.apps.checks.models import Check


class Claim(models.TextChoices):
    """What is asked about. Each has an error budget of its own."""

    PASS = "pass"
    GAIN = "gain"


class Answer(models.TextChoices):
    PENDING = "pending"
    CONFIRMED = "confirmed"
    NOT_CONFIRMED = "not_confirmed"


class Confirmation(models.Model):
    """Did the pass of these outputs, or their gain over a rival's, hold on the sealed part? All of it is public."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="confirmations")
    verifier = models.ForeignKey(Verifier, on_delete=models.PROTECT, related_name="confirmations")
    claim = models.CharField(max_length=4, choices=Claim)
    # The answer stands for every check whose outputs have this fingerprint.
    of = models.ForeignKey(Check, on_delete=models.PROTECT, related_name="+")
    fingerprint = models.CharField(max_length=71)
    rival = models.ForeignKey(Check, null=True, on_delete=models.PROTECT, related_name="+")
    rival_fingerprint = models.CharField(max_length=71, blank=True)
    # Whose share of the budget it draws on. Null for main's own results.
    account = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")
    answer = models.CharField(max_length=13, choices=Answer, default=Answer.PENDING)
    # The chance of a false yes that it was allowed. Null until the sealed part has been asked.
    level = models.FloatField(null=True)
    # The verifier's `key_digest`, which names the budget.
    key = models.CharField(max_length=64)
    # Only a refusal is, and only once for the same outputs.
    is_charged = models.BooleanField(default=False)
    # Why it is not confirmed, if the sealed part could not be asked.
    obstacle = models.TextField(blank=True)
    asked_at = models.DateTimeField(default=timezone.now)
    answered_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(claim=Claim.PASS, rival=None) | models.Q(claim=Claim.GAIN, rival__isnull=False),
                name="a_gain_has_a_rival",
            )
        ]
        indexes = [
            models.Index(fields=["benchmark", "fingerprint"], name="confirmations_by_outputs"),
            models.Index(fields=["verifier", "answer", "claim"], name="confirmations_by_answer"),
            models.Index(fields=["benchmark", "key", "claim", "is_charged"], name="refusals"),
        ]

    def get_absolute_url(self) -> str:
        return self.of.get_absolute_url()

    @property
    def rival_name(self) -> str:
        """Without its branch's name, which another account wrote. Empty for a pass."""
        route = self.rival.job.route if self.rival else None
        name = "" if route is None else "main" if route.is_main else f"route {route.number}"
        method = self.rival.method if self.rival and self.rival.method and not self.benchmark.routes_are_private else ""
        return f"the method {method} of {name}" if method else name
