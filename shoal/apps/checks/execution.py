"""What the server asks of a verifier: the controls' scores, the audit, the archive's scores, and a verdict."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from shoal.apps.benchmarks.drafts import BadBenchmark, Draft
from shoal.apps.benchmarks.models import files_of
from shoal.apps.checks.models import Scoring
from shoal.apps.checks.process import Question, VerifierProcess, spares
from shoal.apps.jobs.models import outputs_of
from shoal.apps.workers import isolation
from shoal.files import cache
from shoal.sandbox import Unavailable, choose
from verifiers import kinds
from verifiers.archive import judge
from verifiers.audit.report import Audit
from verifiers.benchmark.spec import Spec
from verifiers.process.protocol import Reply
from verifiers.results.check import Check, Controls, Scored


def measure_controls(draft: Draft) -> Controls:
    """This also proves that the verifier can read the key."""
    return _measure(draft, draft.spec) if draft.has_data else Controls()


def _measure(draft: Draft, spec: Spec) -> Controls:
    reply = _process_for(draft, runs_scorer=False).ask(Question(spec, _files(draft)))
    if reply.controls is None:
        raise BadBenchmark(reply.problem)
    return reply.controls


def run_audit(draft: Draft, controls: Controls) -> Reply:
    """The starter goes along, as it is public and may hold a copy of the key."""
    if draft.spec.verifier.runs_scorer:
        return Reply(audit=Audit.of_no_entries(draft.spec.verifier.kind))
    files = [(entry.path, entry.digest) for entry in draft.under("data", "evaluator", "starter")]
    return _process_for(draft, runs_scorer=False).ask(Question(draft.spec, files, controls=controls))


def require_archive(draft: Draft, controls: Controls) -> None:
    """Refuse a verifier that does not give each archived submission what it must get."""
    digest_of = dict(_files(draft))
    for archived in draft.spec.archived if draft.has_data else ():
        outputs = [(name, digest_of[path]) for name, path in archived.files(draft.spec.job.outputs, digest_of).items()]
        if sentence := judge(archived, draft.spec, controls, partial(_measure, draft), partial(_score, draft, outputs)):
            raise BadBenchmark(sentence)


def _score(draft: Draft, outputs: list[tuple[str, str]], spec: Spec, controls: Controls) -> Scored:
    process = _process_for(draft, runs_scorer=spec.verifier.runs_scorer)
    reply = process.ask(Question(spec, _files(draft), outputs, controls))
    return reply.scored or Scored(check=Check.error(reply.problem))


def _files(draft: Draft) -> list[tuple[str, str]]:
    return [(entry.path, entry.digest) for entry in draft.under("data", "evaluator")]


def _process_for(draft: Draft, *, runs_scorer: bool) -> VerifierProcess:
    try:
        sandbox = isolation.sandbox()
    except Unavailable as error:
        if runs_scorer:
            raise BadBenchmark(f"The scorer cannot be tried on the archived submissions. {error}") from None
        # This runs Shoal's own code on a maintainer's files. Pushed code and scorers still wait for a sandbox.
        sandbox = choose("none")
    return VerifierProcess(draft.spec.verifier.kind, sandbox)


def score(scoring: Scoring, *, should_stop: Callable[[], bool]) -> Scored:
    verifier = scoring.verifier
    kind = verifier.spec.verifier.kind
    question = Question(
        verifier.spec,
        benchmark_files=[(each.path, each.digest) for each in files_of(verifier.id)],
        outputs=[(each.name, each.digest) for each in outputs_of(scoring.job_id)],
        controls=verifier.all_controls.model_copy(update={"units": {}}),
        seeds=len(scoring.job.seeds) or 1,
    )
    if verifier.spec.verifier.prepares_key:
        reply = _with_prepared_key(question, verifier.digest, should_stop)
    else:
        reply = spares.take(kind).ask(question, should_stop=should_stop)
    problem = "The verifier gave no verdict. The benchmark's maintainers can see why."
    return reply.scored or Scored(check=Check.error(problem), private=reply.problem)


class _NotPrepared(Exception):
    pass


def _with_prepared_key(question: Question, digest: str, should_stop: Callable[[], bool]) -> Reply:
    """A machine prepares it once for each verifier, in a process that has seen no outputs, and caches it."""
    kind = question.spec.verifier.kind

    def prepare(target: Path) -> None:
        asked = Question(question.spec, question.benchmark_files, prepared=target)
        if problem := VerifierProcess(kind, isolation.sandbox()).ask(asked, should_stop=should_stop).problem:
            raise _NotPrepared(problem)

    with cache.scratch("prepared") as folder:
        try:
            cache.place_derived(f"{digest} {kinds.code_digest(kind)}", folder / "key", prepare)
        except _NotPrepared as failure:
            return Reply(problem=str(failure))
        return spares.take(kind).ask(replace(question, prepared=folder / "key"), should_stop=should_stop)
