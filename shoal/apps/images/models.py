from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.database.append_only import AppendOnly


class Pin(AppendOnly):
    """What a tag stood for when a job of the benchmark first used it. So a tree always gets the same image."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="pins")
    reference = models.CharField(max_length=500)
    image_digest = models.CharField(max_length=71)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "reference"], name="one_pin_per_reference")]


class Archive(AppendOnly):
    """A registry's image as a stored file, so that runners need no registry and a result outlives the image there."""

    # With the image's digest.
    reference = models.CharField(max_length=500)
    architecture = models.CharField(max_length=20)
    digest = models.CharField(max_length=71)
    size = models.BigIntegerField()
    # The person whose job first needed it.
    owner = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["reference", "architecture"], name="one_archive_per_image")]
