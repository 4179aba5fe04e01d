from django.db import models

from shoal.apps.benchmarks.models import Benchmark, address_of
from shoal.apps.issues.models import Comment
from shoal.apps.routes.models import Route


class Outcome(models.TextChoices):
    WORKED = "worked"
    FAILED = "failed"


class Note(Comment):
    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="notes")
    route = models.ForeignKey(Route, null=True, on_delete=models.PROTECT, related_name="notes")
    outcome = models.CharField(max_length=6, choices=Outcome, blank=True)
    # Figures from its author's own machine. They never rank anything.
    holdout = models.JSONField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["benchmark", "id"], name="notes_in_order"),
            models.Index(fields=["benchmark", "outcome", "id"], name="notes_by_outcome"),
            models.Index(fields=["benchmark", "created_at"], name="notes_by_time"),
        ]

    def get_absolute_url(self) -> str:
        return f"{address_of(self.benchmark_id)}notes/{self.id}/"
