"""The two things that the server asks of a verifier: the controls' scores, and a verdict."""

from collections.abc import Callable

from shoal import isolation
from shoal.benchmarks.drafts import BadBenchmark, Draft
from shoal.checks.models import Scoring
from shoal.checks.process import Question, VerifierProcess, spares
from shoal.sandbox import Unavailable, choose
from verifiers import digests
from verifiers.check import Check, Controls, Scored


def measure_controls(draft: Draft) -> Controls:
    """This also proves that the verifier can read the key."""
    if not draft.has_data:
        return Controls()
    try:
        sandbox = isolation.sandbox()
    except Unavailable:
        # This runs Shoal's own code on a maintainer's files. Pushed code and scorers still wait for a sandbox.
        sandbox = choose("none")
    files = [(entry.path, entry.digest) for entry in draft.under("data", "evaluator")]
    reply = VerifierProcess(draft.spec.verifier.kind, sandbox).ask(Question(draft.spec, files))
    if reply.controls is None:
        raise BadBenchmark(reply.problem)
    return reply.controls


def score(scoring: Scoring, *, should_stop: Callable[[], bool]) -> Scored:
    verifier = scoring.verifier
    kind = verifier.spec.verifier.kind
    if verifier.revision != digests.revision(kind):
        problem = f"This server's {kind} verifier is not the one that was published. Publish the benchmark again."
        return Scored(check=Check.error(problem))
    question = Question(
        verifier.spec,
        benchmark_files=list(verifier.files.values_list("path", "digest")),
        outputs=list(scoring.job.outputs.values_list("name", "digest")),
        controls=verifier.controls,
    )
    reply = spares.take(kind).ask(question, should_stop=should_stop)
    problem = "The verifier gave no verdict. The benchmark's maintainers can see why."
    return reply.scored or Scored(check=Check.error(problem), private=reply.problem)
