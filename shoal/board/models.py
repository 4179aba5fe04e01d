from django.db import models

from shoal.apps.benchmarks.models import Benchmark, Verifier
from shoal.apps.checks.models import Check
from shoal.apps.confirmations.models import Answer
from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Commit, Route


class Stage(models.TextChoices):
    EXPLORING = "exploring"
    COMPUTING = "computing"
    VERIFIED = "verified"
    ADOPTED = "adopted"


class Standing(models.Model):
    """Where a route's head stands. Lists read only this, and `advance` can always make it again."""

    route = models.OneToOneField(Route, primary_key=True, on_delete=models.CASCADE, related_name="standing")
    benchmark = models.ForeignKey(Benchmark, on_delete=models.CASCADE, related_name="standings")
    # The version that this row speaks for. Null marks a route that has yet to be advanced to the current one.
    verifier = models.ForeignKey(Verifier, null=True, on_delete=models.CASCADE, related_name="+")
    stage = models.CharField(max_length=9, choices=Stage)
    job = models.ForeignKey(Job, null=True, on_delete=models.CASCADE, related_name="+")
    head_check = models.ForeignKey(Check, null=True, on_delete=models.CASCADE, related_name="+")
    # The one that `job` runs. Main stands on the method at its top, or without that on its best.
    method = models.CharField(max_length=40, default="")
    # These four repeat the route's own, so that counts and orders need no join.
    is_main = models.BooleanField()
    is_closed = models.BooleanField()
    is_hidden = models.BooleanField(default=False)
    pushed_at = models.DateTimeField()
    passing = models.BooleanField(default=False)
    # Null keeps a route off the leaderboard.
    sort_key = models.FloatField(null=True)
    # The number of another person's route that had the same outputs first, and keeps the place. Otherwise 0.
    same_as = models.PositiveIntegerField(default=0)
    # Whether it is main's, and its result is that of a disqualified route.
    holds_disqualified = models.BooleanField(default=False)
    # When its author first pushed what gave this result. In a gate without a score, what first passed.
    since = models.DateTimeField(null=True)
    # Whether that was after a closing had made the sealed part public.
    after_reveal = models.BooleanField(default=False)
    # What the sealed part has said of its result. Empty if it was not asked.
    confirmation = models.CharField(max_length=13, choices=Answer, blank=True)
    confirmation_note = models.TextField(blank=True)
    # It rises with every write among a benchmark's rows, so that a process need read only what has changed.
    revision = models.BigIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["benchmark", "sort_key", "route", "is_main"], name="leaderboard"),
            models.Index(fields=["benchmark", "stage", "pushed_at", "is_main", "is_closed", "is_hidden"], name="cards"),
            models.Index(fields=["benchmark", "pushed_at"], name="latest"),
            models.Index(fields=["benchmark", "passing", "head_check", "is_main"], name="passing"),
            models.Index(fields=["benchmark", "stage", "route"], name="columns"),
            models.Index(fields=["benchmark", "revision"], name="changes"),
        ]

    @property
    def same_outputs_as(self) -> int | None:
        return self.same_as or None


class HeldMethod(models.Model):
    """Where one of main's methods stands. A main that has no folders of methods has no such rows."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.CASCADE, related_name="held_methods")
    method = models.CharField(max_length=40)
    commit = models.ForeignKey(Commit, on_delete=models.CASCADE, related_name="+")
    stage = models.CharField(max_length=9, choices=Stage)
    job = models.ForeignKey(Job, null=True, on_delete=models.CASCADE, related_name="+")
    head_check = models.ForeignKey(Check, null=True, on_delete=models.CASCADE, related_name="+")
    sort_key = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "method"], name="one_row_per_held_method")]
