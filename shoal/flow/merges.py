"""Adoption: main only ever moves to a tree that the current verifier has passed."""

from shoal.apps.accounts.models import Account
from shoal.apps.adoptions import services as adoptions
from shoal.apps.adoptions.models import Merge
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import require_maintainer, require_open
from shoal.apps.checks.models import Check
from shoal.apps.checks.services import check_of
from shoal.apps.confirmations.models import Answer
from shoal.apps.jobs.models import Priority
from shoal.apps.jobs.services import ensure_job, hurry, job_of
from shoal.apps.routes.commits import stored_commit, stored_whole
from shoal.apps.routes.models import Route, main_of
from shoal.board.against_main import Yardstick
from shoal.board.models import Stage
from shoal.core.errors import Conflict
from shoal.flow import adoptable, bystanders, confirming
from shoal.flow.advancing import advance, step
from shoal.flow.disqualifying import disqualified_source
from shoal.flow.refs import record_branches, turn_at
from shoal.git.repository import MAIN


def adopt(*, actor: Account, route: Route, head: str, check: int | None = None, reason: str = "") -> Merge:
    """Ask for the reviewed `head` to be merged. The merge comes back merged, or pending while its result is checked."""
    require_maintainer(actor, route.benchmark, "adopt routes")
    with turn_at(route.benchmark.repository):
        record_branches(route.benchmark, [route.branch])
        benchmark = _fresh(route.benchmark_id)
        route = benchmark.routes.get(id=route.id)
        adoptable.require_reviewed(route, head, check)
        merge = adoptions.pending_merges().filter(route=route).first()
        if merge is None:
            adoptable.require_adoptable(route)
            if not reason.strip() and (result := adoptable.known_result(route)):
                adoptable.require_no_worse(benchmark, result)
                adoptable.require_chance_of_confirmation(benchmark, result, adoptable.to_beat(benchmark, result))
            with step(benchmark.id):
                merge = adoptions.request_merge(actor=actor, route=route, reason=reason)
        elif reason.strip() or merge.maintainer is None:
            adoptions.give_reason(actor=actor, merge=merge, reason=reason)
        _proceed(benchmark.id)
    merge.refresh_from_db()
    if merge.state in (Merge.State.REFUSED, Merge.State.CANCELLED):
        raise Conflict(merge.message, code="refused")
    return merge


def withdraw(*, actor: Account, route: Route) -> None:
    """Take back the route's pending merge, so that it no longer holds up those behind it."""
    require_maintainer(actor, route.benchmark, "withdraw an adoption")
    with turn_at(route.benchmark.repository):
        record_branches(route.benchmark, [])
        with step(route.benchmark_id):
            if not adoptions.pending_merges().filter(route=route).exists():
                raise Conflict(f"No adoption of {route.branch} is pending.", code="not_pending")
            adoptions.cancel_pending(route=route, message=f"{actor.name} withdrew it.")
            advance(route)


def proceed(benchmark: Benchmark) -> None:
    """Take the benchmark's pending merges as far as they can go now."""
    with turn_at(benchmark.repository):
        _proceed(benchmark.id)


def _proceed(benchmark_id: int) -> None:
    benchmark = _fresh(benchmark_id)
    queue = adoptions.pending_merges().filter(benchmark=benchmark)
    while waiting := queue.first():
        record_branches(benchmark, [waiting.route.branch])
        merge = queue.filter(id=waiting.id).first()
        if merge is None:
            continue
        merge.route.benchmark = benchmark
        try:
            if not _try_to_land(merge):
                hurry(main_of(benchmark))  # It may wait for main's results, and a busy queue would never get to them.
                return
        except Conflict as refusal:
            with step(benchmark_id):
                adoptions.refuse(merge=merge, message=refusal.detail)
                advance(merge.route)


def _try_to_land(merge: Merge) -> bool:
    """Return False if the merge has to wait."""
    route, benchmark = merge.route, merge.route.benchmark
    require_open(benchmark)
    if merge.maintainer is None and not benchmark.spec.adopt_automatically:
        raise Conflict("The server no longer adopts routes by itself.")
    if merge.maintainer and not benchmark.is_maintained_by(merge.maintainer):
        raise Conflict(f"{merge.maintainer.name} is no longer a maintainer.")
    if merge.maintainer and merge.maintainer.is_suspended:
        raise Conflict(f"{merge.maintainer.name}, who asked for it, is suspended.")
    if benchmark.verifier.is_superseded:  # Upkeep renews it, and the route is then checked again.
        return False
    base = main_of(benchmark).head
    if merge.maintainer is None and (barred := disqualified_source(route, base.sha)):
        raise Conflict(f"It holds the work of route {barred}, which is disqualified. A maintainer must review it.")
    if merge.base != base:
        commit = stored_commit(benchmark, stored_whole(benchmark, _build(merge, base.sha)).sha, merge.head.method)
        with step(benchmark.id):
            adoptions.set_result(merge=merge, base=base, commit=commit)
            # Nobody else can ask for a merge's job again, and its failure may have been chance.
            for each in merge.to_run():
                ensure_job(route=route, commit=each, priority=Priority.FRESH, again=each != merge.head)
            advance(route)
    assert merge.commit is not None
    job = job_of(route, merge.commit)
    check = check_of(job, benchmark.verifier) if job else None
    adoptable.require_no_failure(job, check, "The result of merging")
    if not bystanders.are_unharmed(merge) or check is None:
        return False
    if benchmark.spec.adopt_only_better or not merge.reason:
        if benchmark.spec.verifier.score and _awaits_main(merge, check):
            return False
        (adoptable.require_better if benchmark.spec.adopt_only_better else adoptable.require_no_worse)(benchmark, check)
    if merge.maintainer is None and (check.flags or check.uploaded or not benchmark.verifier.confirms_gains):
        raise Conflict("This result needs a maintainer's review.")
    if not merge.reason and not _is_confirmed(merge, check):
        return False
    # If a maintainer's push wins this race, the next round sees it and builds the merge again.
    moved = benchmark.repository.move(MAIN, old=base.sha, new=merge.commit.sha)
    if not moved and benchmark.repository.branches([MAIN]).get(MAIN) == base.sha:
        return False
    record_branches(benchmark, [])
    return True


def _awaits_main(merge: Merge, check: Check) -> bool:
    held = Yardstick(merge.route.benchmark).held
    rivals = [held[check.method]] if check.method in held else [] if merge.maintainer else held.values()
    return any(each.stage == Stage.COMPUTING for each in rivals)


def _is_confirmed(merge: Merge, check: Check) -> bool:
    """False while the answer is on its way. Where no gain can be confirmed, or main has no score, none is needed."""
    benchmark = merge.route.benchmark
    main = adoptable.to_beat(benchmark, check, automatic=merge.maintainer is None)
    if not benchmark.verifier.confirms_gains or main is None or main.score is None:
        if merge.maintainer is None:
            raise Conflict("Main has no score to compare with, so this result needs a maintainer's review.")
        return True
    adoptable.require_chance_of_confirmation(benchmark, check, main)
    with step(benchmark.id) as locked:
        answer = confirming.gain_over_main(locked, check, main, merge.maintainer or merge.route.author)
    if answer == Answer.NOT_CONFIRMED:
        raise adoptable.not_confirmed()
    return answer == Answer.CONFIRMED


def _build(merge: Merge, base: str) -> str:
    route, repository = merge.route, merge.route.benchmark.repository
    tree = adoptable.merged_tree(route, base)
    if repository.is_ancestor(base, merge.head.sha):
        return merge.head.sha
    title = route.pull_request.title if hasattr(route, "pull_request") else merge.head.subject
    message = f"Adopt {route.branch}\n\n{title}\n\n{merge.reason}".strip() + "\n"
    return repository.commit(
        tree, parents=[base, merge.head.sha], message=message, author=str(merge.maintainer or "Shoal")
    )


def _fresh(benchmark_id: int) -> Benchmark:
    """Publishing holds the repository's lock too, so what is read under that lock stays current."""
    return Benchmark.objects.select_related("current").get(id=benchmark_id)
