from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.database.append_only import AppendOnly


class Asset(AppendOnly):
    """A name never changes its content, so a tree that names assets always runs on the same bytes."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="assets")
    name = models.CharField(max_length=64)
    filename = models.CharField(max_length=200)
    digest = models.CharField(max_length=71)
    size = models.BigIntegerField()
    source = models.TextField()
    licence = models.CharField(max_length=200)
    added_by = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "name"], name="one_asset_per_name")]

    def get_absolute_url(self) -> str:
        return f"{self.benchmark.get_absolute_url()}assets/"
