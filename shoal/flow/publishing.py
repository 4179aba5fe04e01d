"""Publishing a folder: everything is validated first, and then one transaction makes it so."""

from collections.abc import Sequence

from shoal.apps.accounts.models import Account
from shoal.apps.activity.services import change
from shoal.apps.benchmarks import services as benchmarks
from shoal.apps.benchmarks.drafts import BadBenchmark, Draft, read_draft
from shoal.apps.benchmarks.models import Benchmark, repository_of
from shoal.apps.benchmarks.services import Published
from shoal.apps.benchmarks.uploads import require_uploader
from shoal.apps.checks.execution import measure_controls, require_archive
from shoal.apps.checks.services import cancel_outdated, recheck_the_past
from shoal.apps.jobs import side_jobs
from shoal.apps.routes.commits import as_method, facts_of
from shoal.apps.routes.services import start_main
from shoal.board import standings
from shoal.celery import Queue, wake
from shoal.files import cache
from shoal.flow.advancing import advance, advance_outdated, step
from shoal.flow.auditing import require_sound
from shoal.flow.refs import record_branches, turn_at
from shoal.git.repository import MAIN, NewFile, Repository
from verifiers.audit.report import Audit
from verifiers.benchmark.folder import Entry
from verifiers.results.check import Controls
from verifiers.results.compare import SMALLEST_GROUP


def publish(*, actor: Account, entries: Sequence[Entry]) -> Published:
    """Create or update a benchmark from files that `actor` has uploaded."""
    require_uploader(actor)
    draft = read_draft(actor=actor, entries=entries)
    existing = Benchmark.objects.filter(slug=draft.spec.slug)
    known = existing.first()
    benchmarks.require_publisher(actor, known)
    if known and known.verifier.has_data and not draft.has_data:
        raise BadBenchmark("This folder lacks the data that is already published. Run `shoal benchmark prepare` on it.")
    unchanged = known and known.verifier.digest == draft.digest
    controls = known.verifier.all_controls if known and unchanged else measure_controls(draft)
    require_archive(draft, controls)
    _require_units(draft, controls)
    audit = require_sound(draft, controls, known)
    repository = repository_of(draft.spec.slug)
    with turn_at(repository):
        benchmark = existing.first()
        if benchmark is None:
            return _create(actor, draft, controls, audit, repository)
        published = _update(actor, draft, controls, audit, benchmark)
    advance_outdated()
    return published


def _require_units(draft: Draft, controls: Controls) -> None:
    """With a handful of units, almost any gain would count as better."""
    too_few = controls.results and not any(result.interval for result in controls.results.values())
    if (draft.spec.adopt_only_better or draft.spec.adopt_automatically) and too_few:
        raise BadBenchmark(f"Adopting by comparison needs {SMALLEST_GROUP} graded perturbations, and there are fewer.")


def _create(actor: Account, draft: Draft, controls: Controls, audit: Audit | None, repository: Repository) -> Published:
    repository.create()
    first = facts_of(repository, _commit_starter(actor, draft, repository), draft.spec.job.run)
    named = [as_method(repository, first, name) for name in first.methods if name]
    for each in named if named and first.method not in first.methods else [first, *named]:
        if each.problem:
            raise BadBenchmark(f"starter/ cannot be main's first commit. {each.problem}")
    with change():
        published = benchmarks.create(actor=actor, draft=draft, controls=controls)
        benchmarks.keep_audit(published.benchmark, audit)
        head, *_ = (each.save(published.benchmark) for each in (first, *named))
        advance(start_main(benchmark=published.benchmark, head=head))
    return published


def _commit_starter(actor: Account, draft: Draft, repository: Repository) -> str:
    entries = draft.under("starter")
    with cache.scratch("starter") as folder:
        cache.lay_out(((entry.path, entry.digest) for entry in entries), folder)
        files = [NewFile(entry.path.partition("/")[2], folder / entry.path, entry.executable) for entry in entries]
        tree = repository.write_tree(files, index=folder / "index")
    sha = repository.commit(tree, parents=[], message=f"Start {draft.spec.slug}\n", author=actor.name)
    repository.move(MAIN, old="", new=sha)
    return sha


def _update(actor: Account, draft: Draft, controls: Controls, audit: Audit | None, benchmark: Benchmark) -> Published:
    # A merge that landed just before a crash is credited to the verifier that passed it.
    record_branches(benchmark, [])
    with step(benchmark.id) as benchmark:
        published = benchmarks.update(actor=actor, benchmark=benchmark, draft=draft, controls=controls)
        benchmarks.keep_audit(published.benchmark, audit)
        if published.new_version:
            start_afresh(published.benchmark)
    return published


def start_afresh(benchmark: Benchmark) -> None:
    """In the transaction that makes a verifier version."""
    standings.outdate(benchmark)
    cancel_outdated(benchmark)
    recheck_the_past(benchmark)
    side_jobs.cancel_outdated(benchmark)
    wake(Queue.JOBS)  # Some may have been waiting for the key.
