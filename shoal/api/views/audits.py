from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint
from shoal.api.derived_shapes import shape_of
from shoal.api.operations import operation
from shoal.api.views.checks import IntervalShape
from shoal.board.audits import Audited, audited
from shoal.http import lookups
from verifiers.audit import report
from verifiers.audit.findings import Finding

FiguresShape = shape_of(report.Figures, "AuditBar", interval=IntervalShape(allow_null=True))
EntryShape = shape_of(
    report.EntryResult,
    "AuditEntry",
    passes="It meets the required criteria.",
    is_lucky="It meets them by so little that the sealed part would be expected to refuse it.",
    beats="It beats `bar` beyond luck.",
    problem="Why it is invalid, if it is.",
)
SkippedShape = shape_of(report.Skipped, "AuditSkipped")
ReportShape = shape_of(
    report.Audit,
    "AuditReport",
    source="What the entries were made from, or why there are none.",
    bar="What no entry may beat: the linear baseline, or what stands in for it.",
    dynamic_range="Each metric's dynamic range fraction.",
    smallest_gain="In the score: what is confirmed 4 times in 5.",
)
FindingShape = shape_of(Finding, "AuditFinding")
AuditedShape = shape_of(
    Audited,
    state=serializers.ChoiceField(["passed", "failed", "not audited", "awaiting data"]),
    reason="Why the maintainers published it all the same.",
)


class AuditDetail(Endpoint):
    @operation("Whether entries that know no biology can win", AuditedShape)
    def get(self, request: Request, slug: str) -> Response:
        return self.answer(AuditedShape, audited(lookups.benchmark(slug)))
