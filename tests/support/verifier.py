"""The verifier inside the test's own process. Starting its real one takes longer than all the rest of a check."""

from shoal.apps.checks.services import next_scoring
from shoal.files import cache
from shoal.flow import renewing
from verifiers.benchmark.registry import KINDS
from verifiers.process.answering import answer
from verifiers.process.protocol import Reply, Request


class InProcess:
    def __init__(self, kind, sandbox):
        pass

    def ask(self, question, *, should_stop=None):
        with cache.scratch("verifier") as folder:
            request = Request(
                action=question.action,
                spec=question.spec,
                folder=cache.lay_out(question.benchmark_files, folder / "benchmark"),
                outputs=cache.lay_out(question.outputs or (), folder / "outputs"),
                scratch=folder / "scorer",
                prepared=question.prepared,
                result=folder / "unused",
                controls=question.controls,
                seeds=question.seeds,
            )
            reply = answer(Request.model_validate_json(request.model_dump_json()))
        return Reply.model_validate_json(reply.model_dump_json())


def revise(monkeypatch, kind):
    """As an upgrade that changes how the kind scores. A restart compiles the queries that name its revision anew."""
    monkeypatch.setattr(KINDS[kind], "revision", KINDS[kind].revision + 1)
    for query in (renewing.due, next_scoring):
        monkeypatch.setattr(query, "_compiled", None)
