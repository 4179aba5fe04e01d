from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark


class Team(models.Model):
    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="teams")
    name = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint("benchmark", Lower("name"), name="one_team_per_name")]


class Seat(models.Model):
    """A person's place on a roster or in a team. Until someone has taken it, its secret link gives it away."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="seats")
    team = models.ForeignKey(Team, null=True, on_delete=models.PROTECT, related_name="seats")
    person = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="seats")
    digest = models.CharField(max_length=64, blank=True, db_index=True)
    on_roster = models.BooleanField(default=False)
    # From the roster, and for maintainers only.
    name = models.CharField(max_length=200, blank=True)
    email = models.EmailField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "person"], name="one_seat_per_person")]


class Consent(models.Model):
    """A person accepted these very terms."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="consents")
    person = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")
    digest = models.CharField(max_length=64)
    terms = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "person", "digest"], name="one_consent")]


class Pick(models.Model):
    """A choice of final entry. Of those made by a team's people, the latest counts. With no route, it picks none."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="picks")
    person = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")
    route = models.ForeignKey("routes.Route", null=True, on_delete=models.PROTECT, related_name="+")
    commit = models.ForeignKey("routes.Commit", null=True, on_delete=models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)
