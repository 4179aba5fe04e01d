"""After an upgrade that changes how a kind scores: the same files, as the next verifier version.

It waits until a check or an adoption needs it. So a board at rest, and a closed benchmark, keep their results.
"""

from django.db.models import Exists, OuterRef, QuerySet

from shoal.apps.adoptions import services as adoptions
from shoal.apps.benchmarks import services as benchmarks
from shoal.apps.benchmarks.drafts import BadBenchmark, Draft
from shoal.apps.benchmarks.models import Benchmark, superseded
from shoal.apps.checks import services as checks
from shoal.apps.checks.execution import measure_controls, require_archive
from shoal.apps.checks.models import Scoring
from shoal.database.prepared import Prepared
from shoal.flow import auditing
from shoal.flow.advancing import advance, advance_outdated, advance_users_of, step
from shoal.flow.publishing import start_afresh
from shoal.flow.refs import record_branches, turn_at
from shoal.recovery.leases import State
from verifiers.results.check import Check, Scored


@Prepared
def due() -> QuerySet[Benchmark]:
    waiting = Scoring.objects.filter(verifier=OuterRef("current"), state=State.QUEUED)
    merging = adoptions.pending_merges().filter(benchmark=OuterRef("id"))
    return Benchmark.objects.filter(Exists(waiting) | Exists(merging), superseded("current"))


def renew(benchmark: Benchmark) -> None:
    old = benchmark.verifier
    entries = [file.entry for file in old.files.all()]
    draft = Draft(benchmark.spec, entries, benchmark.statement, benchmark.card, old.has_data)
    try:
        controls = measure_controls(draft)
        require_archive(draft, controls)
    except BadBenchmark as refusal:
        _give_up(benchmark, refusal.detail)
        return
    audit = auditing.without_refusing(draft, controls)
    with turn_at(benchmark.repository):
        record_branches(benchmark, [])
        with step(benchmark.id) as locked:
            if locked.current_id == old.id:
                benchmarks.renew(benchmark=locked, draft=draft, controls=controls)
                benchmarks.keep_audit(locked, audit)
                start_afresh(locked)
    advance_outdated()


def _give_up(benchmark: Benchmark, cause: str) -> None:
    """What waits ends as the benchmark's error, which tells its maintainers. The cause may quote the key."""
    problem = "Today's verifier cannot score this benchmark as it was published. Its maintainers can see why."
    with step(benchmark.id):
        for scoring in benchmark.verifier.scorings.filter(state=State.QUEUED):
            if scoring.claim():
                checks.finish(scoring, Scored(check=Check.error(problem), private=cause), sandboxed=True)
                advance_users_of(scoring.job)
        for merge in adoptions.pending_merges().filter(benchmark=benchmark):
            adoptions.refuse(merge=merge, message="Today's verifier cannot score this benchmark. Publish it again.")
            advance(merge.route)
