from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark, address_of


class Kind(models.TextChoices):
    NOTE = "note"
    ISSUE = "issue"
    COMMENT = "comment"
    PULL_REQUEST = "pull_request"
    COMMIT = "commit"
    FAILURE = "failure"


class Passage(models.Model):
    """A copy of one text. SQLite makes a table anew to alter it, so such a migration must call `full_text.install`."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="+")
    kind = models.CharField(max_length=12, choices=Kind)
    # Its page, under the benchmark's. No two texts have the same.
    path = models.CharField(max_length=100)
    author = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")
    # The numbers of what it belongs to.
    route = models.PositiveIntegerField(null=True)
    issue = models.PositiveIntegerField(null=True)
    text = models.TextField()
    # What is indexed: its words in one spelling, and one each for its benchmark and its kind.
    words = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "path"], name="one_passage_per_path")]

    def get_absolute_url(self) -> str:
        return address_of(self.benchmark_id) + self.path
