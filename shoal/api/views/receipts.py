from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.idempotency import ATOMIC
from shoal.api.operations import operation
from shoal.api.views.jobs import JobSummary
from shoal.apps.accounts.models import Account
from shoal.apps.checks.receipts import Agreement, agreement, receipt
from shoal.flow.running import reproduce
from shoal.http import lookups


def _by_name() -> serializers.DictField:
    return serializers.DictField(child=serializers.CharField())


class JobReceipt(Shape):
    id = serializers.IntegerField()
    origin = serializers.CharField()
    digest = serializers.CharField(help_text="Of the public data and [job].")
    seeds = serializers.ListField(child=serializers.IntegerField(), help_text="The $SHOAL_SEED of each run.")
    run = serializers.CharField()
    data = _by_name()  # type: ignore[assignment]
    assets = _by_name()
    image = serializers.CharField(allow_null=True, help_text="As shoal.toml names it.")
    image_digest = serializers.CharField(allow_null=True, help_text="What a tag was pinned to, or an archive's digest.")
    packages = serializers.ListField(child=serializers.CharField())
    versions = _by_name()
    runner = serializers.CharField(allow_null=True, help_text="Null for the server's own worker, and for an upload.")
    discredited = serializers.BooleanField(help_text="That runner was revoked as untrustworthy.")
    hardware = serializers.DictField(
        help_text="The `processor`, `gpus` and `driver` that the job had, as the runner gave them."
    )


class VerifierReceipt(Shape):
    version = serializers.IntegerField()
    digest = serializers.CharField()
    kind = serializers.CharField()
    revision = serializers.IntegerField()
    versions = _by_name()


class ReceiptShape(Shape):
    benchmark = serializers.CharField()
    check = serializers.IntegerField()
    verdict = serializers.CharField()
    score = serializers.FloatField(allow_null=True)
    checked_at = serializers.DateTimeField()
    sandboxed = serializers.BooleanField()
    commit = serializers.CharField()
    method = serializers.CharField(allow_blank=True)
    tree = serializers.CharField(help_text="The id of the files that the method sees in the commit.")
    job = JobReceipt()
    outputs = _by_name()
    verifier = VerifierReceipt()


AgreementShape = shape_of(
    Agreement,
    job=JobSummary(),
    same_outputs="Null until the job has succeeded, and if its runner was revoked as untrustworthy.",
    same_score="This and the next two are for maintainers.",
)


class Receipt(Endpoint):
    @operation("Every digest and version that a check rests on", ReceiptShape)
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(ReceiptShape, receipt(lookups.check(slug, number)))


class Reproductions(Endpoint):
    @operation("Run a check's commit again", {202: AgreementShape}, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        reproduction = reproduce(actor=self.actor, check=lookups.check(slug, number))
        return self.answer(AgreementShape, agreement(reproduction, self.actor), 202)


class ReproductionDetail(Endpoint):
    @operation("Whether a rerun agrees with its check", AgreementShape)
    def get(self, request: Request, slug: str, number: int, job: int) -> Response:
        reproduction = lookups.one(lookups.check(slug, number).reproductions.filter(job__id=job), f"rerun {job} of it")
        reader = request.user if isinstance(request.user, Account) else None
        return self.answer(AgreementShape, agreement(reproduction, reader))
