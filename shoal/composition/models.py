from django.db import models

from shoal.apps.benchmarks.models import Benchmark, Verifier
from shoal.database.ordered_json import DocumentField


class Composition(models.Model):
    """A benchmark's curves, which can always be made again. The three digests are of the results on its board."""

    benchmark = models.OneToOneField(Benchmark, primary_key=True, on_delete=models.CASCADE, related_name="+")
    wanted = models.CharField(max_length=64)
    claimed = models.CharField(max_length=64, blank=True)
    claimed_at = models.DateTimeField(null=True)
    made = models.CharField(max_length=64, blank=True)
    verifier = models.ForeignKey(Verifier, null=True, on_delete=models.CASCADE, related_name="+")
    document = DocumentField(null=True)
