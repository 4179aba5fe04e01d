from functools import cached_property

from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from shoal.apps.accounts.models import Account, MachineToken, validate_name
from shoal.apps.benchmarks.models import Benchmark
from shoal.runner.protocol import Offer


class Runner(models.Model):
    """A token with which machines take jobs. Whoever controls such a machine can forge its outputs."""

    name = models.CharField(max_length=39, validators=[validate_name])
    token = models.OneToOneField(MachineToken, on_delete=models.PROTECT, related_name="runner")
    # Null for the operator.
    added_by = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")
    # A maintainer's runner takes the jobs of that benchmark alone.
    benchmark = models.ForeignKey(Benchmark, null=True, on_delete=models.PROTECT, related_name="+")
    # A participant's own takes that person's jobs alone, and is not trusted.
    owner = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")
    is_paused = models.BooleanField(default=False)
    # Since when nothing that it ever ran counts.
    distrusted_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="one_runner_per_name")]

    def get_absolute_url(self) -> str:
        return f"/runners/#runner-{self.name}"

    @property
    def is_trusted(self) -> bool:
        return self.owner_id is None and self.distrusted_at is None

    @property
    def is_revoked(self) -> bool:
        return self.token.revoked_at is not None


class Machine(models.Model):
    """One run of `shoal runner`. Several may share a runner's token."""

    runner = models.ForeignKey(Runner, on_delete=models.PROTECT, related_name="machines")
    name = models.CharField(max_length=32)
    document = models.JSONField()
    # It counts as online until then, unless it asks again.
    online_until = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["runner", "name"], name="one_row_per_machine")]

    @cached_property
    def offer(self) -> Offer:
        """The row may be from before an upgrade."""
        return Offer.model_validate(self.document, extra="ignore")
