from collections.abc import Collection
from functools import cached_property

from django.db import models
from django.utils import timezone

import verifiers.results.check
from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark, Verifier, address_of
from shoal.apps.jobs.models import Fault, Job
from shoal.apps.routes.models import Route
from shoal.database.append_only import AppendOnly
from shoal.database.ordered_json import DocumentField
from shoal.recovery.leases import LIVE, Leased
from verifiers.results.check import Units


class Verdict(models.TextChoices):
    PASSED = "passed"
    FAILED = "failed"
    INVALID = "invalid"
    ERROR = "error"


class Scoring(Leased):
    """The work of making one check."""

    job = models.ForeignKey(Job, on_delete=models.PROTECT, related_name="scorings")
    verifier = models.ForeignKey(Verifier, on_delete=models.PROTECT, related_name="scorings")
    priority = models.SmallIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["job", "verifier"], condition=models.Q(state__in=LIVE), name="one_live_scoring"
            )
        ]
        indexes = [models.Index(fields=["state", "priority", "id"], name="scoring_queue")]


class Check(AppendOnly):
    """One verifier version's verdict on one job's outputs. It holds nothing relative to main, which moves."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="checks")
    scoring = models.OneToOneField(Scoring, on_delete=models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, on_delete=models.PROTECT, related_name="checks")
    verifier = models.ForeignKey(Verifier, on_delete=models.PROTECT, related_name="checks")
    method = models.CharField(max_length=40, default="")
    tree = models.CharField(max_length=40)
    # Each output's digest, by name.
    outputs = models.JSONField()
    verdict = models.CharField(max_length=7, choices=Verdict)
    fault = models.CharField(max_length=9, choices=Fault, blank=True)
    score = models.FloatField(null=True)
    document = DocumentField()
    sandboxed = models.BooleanField()
    # The server scored the outputs, but did not compute them.
    uploaded = models.BooleanField(default=False)
    # Of the Python and libraries that scored it.
    versions = models.JSONField(default=dict)
    # Reasons to think that the answers were copied. For maintainers only, so that nobody can try until there are none.
    flags = models.JSONField(default=list)
    # How many tries its author and their agents had made here, with this one. None for main's and merges' own.
    tries = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["job", "verifier"], condition=~models.Q(verdict=Verdict.ERROR), name="one_verdict_per_job"
            )
        ]
        indexes = [
            models.Index(fields=["verifier", "tree"], name="checks_by_tree"),
            models.Index(fields=["verifier", "fault"], name="checks_by_fault"),
            models.Index(fields=["verifier", "id"], name="checks_in_order"),
            models.Index(fields=["verifier", "score"], name="checks_by_score"),
            models.Index(fields=["verifier", "created_at", "id", "verdict", "job"], name="checks_by_time"),
        ]

    def get_absolute_url(self) -> str:
        return f"{address_of(self.benchmark_id)}checks/{self.id}/"

    @property
    def passed(self) -> bool:
        return self.verdict == Verdict.PASSED

    @cached_property
    def result(self) -> verifiers.results.check.Check:
        return verifiers.results.check.Check.model_validate(self.document)


class Provenance(models.Model):
    """What a checked job's outputs are, and whose push they came from. No later check or push changes that."""

    job = models.OneToOneField(Job, primary_key=True, on_delete=models.PROTECT, related_name="provenance")
    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="+")
    # A digest of the values that the latest verifier read in the outputs, or else of their bytes.
    fingerprint = models.CharField(max_length=71)
    # The route that first asked for the job's tree, or made the upload, and when.
    maker = models.ForeignKey(Route, on_delete=models.PROTECT, related_name="+")
    since = models.DateTimeField()
    # The maker; or, while that is disqualified as a duplicate, the route that stands for it.
    route = models.ForeignKey(Route, on_delete=models.PROTECT, related_name="+")

    class Meta:
        indexes = [
            models.Index(fields=["benchmark", "fingerprint", "since", "job"], name="equal_outputs_in_order"),
            models.Index(fields=["benchmark", "since"], name="outputs_in_order"),
        ]


class HiddenDetail(AppendOnly):
    """The part of a check that only maintainers may read, kept apart so that no list loads it by accident."""

    of = models.OneToOneField(Check, primary_key=True, on_delete=models.PROTECT, related_name="hidden")
    units = DocumentField(null=True)
    scorer_output = models.TextField()


def units_of(check_ids: Collection[int]) -> dict[int, Units]:
    """By check, for those that have them."""
    rows = HiddenDetail.objects.filter(of__in=check_ids).values_list("of", "units")
    return {number: Units.model_validate(units) for number, units in rows if units}


class SealedResult(AppendOnly):
    """A check's result on the sealed part. Nobody reads it until the benchmark is closed."""

    of = models.OneToOneField(Check, primary_key=True, on_delete=models.PROTECT, related_name="sealed")
    score = models.FloatField(null=True)
    document = DocumentField()
    # What confirmations are decided from. It is never shown.
    evidence = DocumentField(null=True)


class Reseeding(models.Model):
    """A check's tree, run again with fresh seeds. Its figures are never shown, or they would be free tries."""

    of = models.ForeignKey(Check, on_delete=models.PROTECT, related_name="reseedings")
    job = models.OneToOneField(Job, primary_key=True, on_delete=models.PROTECT, related_name="reseeding")
    # Of its outputs. Empty until they are scored.
    verdict = models.CharField(max_length=7, choices=Verdict, blank=True)
    fingerprint = models.CharField(max_length=71, blank=True)
    evidence = DocumentField(null=True)


class Reproduction(models.Model):
    """A check's commit, run again. It only reports whether it agrees."""

    of = models.ForeignKey(Check, on_delete=models.PROTECT, related_name="reproductions")
    job = models.OneToOneField(Job, primary_key=True, on_delete=models.PROTECT, related_name="reproduction")
    asked_by = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")
    # Only for maintainers: to anyone else, a method with random outputs would give free tries.
    scores = models.BooleanField()
    # The check that its outputs got.
    document = DocumentField(null=True)
