from functools import cached_property

from django.db import models
from django.utils import timezone

from shoal.apps.benchmarks.models import Benchmark


class Suite(models.Model):
    slug = models.SlugField(max_length=64, unique=True)
    title = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return f"/suites/{self.slug}/"

    @cached_property
    def benchmarks(self) -> list[Benchmark]:
        """The first is its home, to which methods are pushed."""
        return [each.benchmark for each in self.members.select_related("benchmark__current").order_by("id")]


class Member(models.Model):
    suite = models.ForeignKey(Suite, on_delete=models.CASCADE, related_name="members")
    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["suite", "benchmark"], name="once_in_a_suite")]
