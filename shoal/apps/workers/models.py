from django.db import models
from django.utils import timezone


class Worker(models.Model):
    """One process that serves one queue."""

    host = models.CharField(max_length=255)
    process = models.PositiveIntegerField()
    queue = models.CharField(max_length=20)
    slots = models.PositiveIntegerField()
    busy = models.PositiveIntegerField()
    memory_mb = models.PositiveIntegerField()
    cores = models.PositiveIntegerField()
    versions = models.JSONField()
    sandboxed = models.BooleanField(default=True)
    runs_images = models.BooleanField(default=False)
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["host", "process"], name="one_row_per_worker")]
