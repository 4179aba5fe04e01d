"""Adoption: main only ever moves to a tree that the current verifier has passed."""

from shoal.accounts.models import Account
from shoal.adoptions import services as adoptions
from shoal.adoptions.models import Merge
from shoal.benchmarks.models import Benchmark
from shoal.benchmarks.services import require_maintainer, require_open
from shoal.board import standings
from shoal.board.against_main import Yardstick
from shoal.board.models import Stage
from shoal.checks.models import Check
from shoal.checks.services import check_of
from shoal.errors import Conflict
from shoal.flow.advancing import advance, step
from shoal.flow.disqualifying import disqualified_source
from shoal.flow.refs import record_branches
from shoal.git.repository import MAIN, MergeConflict, UnrelatedHistories
from shoal.jobs.models import Job, Priority
from shoal.jobs.services import ensure_job, job_of
from shoal.leases import State
from shoal.routes.commits import stored_commit
from shoal.routes.models import Route, main_of
from verifiers.text import some


def adopt(*, actor: Account, route: Route, head: str, reason: str = "") -> Merge:
    """Ask for the reviewed `head` to be merged. The merge comes back merged, or pending while its result is checked."""
    require_maintainer(actor, route.benchmark, "adopt routes")
    with route.benchmark.repository.locked():
        record_branches(route.benchmark, [route.branch])
        benchmark = _fresh(route.benchmark_id)
        route = benchmark.routes.get(id=route.id)
        _require_reviewed(route, head)
        merge = adoptions.pending_merges().filter(route=route).first()
        if merge is None:
            require_adoptable(route)
            if not reason.strip() and (check := known_result(route)):
                _require_no_worse(benchmark, check)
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
    with route.benchmark.repository.locked():
        record_branches(route.benchmark, [])
        with step(route.benchmark_id):
            if not adoptions.pending_merges().filter(route=route).exists():
                raise Conflict(f"No adoption of {route.branch} is pending.", code="not_pending")
            adoptions.cancel_pending(route=route, message=f"{actor.name} withdrew it.")
            advance(route)


def require_adoptable(route: Route) -> None:
    """Raise the reason, if there is one, why no maintainer can adopt the route as it is."""
    require_open(route.benchmark)
    if not route.is_open:
        raise Conflict(f"The route {route.branch} is already {route.state}.", code=route.state)
    if route.disqualified:
        raise Conflict(f"The route {route.branch} is disqualified. Reinstate it first.", code="disqualified")
    job = job_of(route, route.head)
    check = check_of(job, route.benchmark.verifier) if job else None
    _require_no_failure(job, check, f"The route's head, {route.head.short},")
    if job is None and not route.wants_job:
        raise Conflict(f"The route's head, {route.head.short}, was saved without a job. Run it first.", code="not_run")
    if check is None:
        version = route.benchmark.verifier.version
        raise Conflict(
            f"The route's head, {route.head.short}, has no check by verifier v{version} yet.", code="pending"
        )
    _merged_tree(route, main_of(route.benchmark).head.sha)
    _require_no_failure(None, result := known_result(route), "The result of merging")
    if result and route.benchmark.spec.adopt_only_better:
        _require_better(route.benchmark, result)


def known_result(route: Route) -> Check | None:
    """The check that main would have after adopting the route: its own, or that of the same merge made earlier."""
    main = main_of(route.benchmark)
    if route.benchmark.repository.is_ancestor(main.head.sha, route.head.sha):
        return route.standing.head_check
    earlier = route.merges.filter(head=route.head, base=main.head).select_related("commit").last()
    job = job_of(route, earlier.commit) if earlier and earlier.commit else None
    return check_of(job, route.benchmark.verifier) if job else None


def proceed(benchmark: Benchmark) -> None:
    """Take the benchmark's pending merges as far as they can go now."""
    with benchmark.repository.locked():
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
    base = main_of(benchmark).head
    if merge.maintainer is None and (barred := disqualified_source(route, base.sha)):
        raise Conflict(f"It holds the work of route {barred}, which is disqualified. A maintainer must review it.")
    if merge.base != base:
        commit = stored_commit(benchmark, _build(merge, base.sha))
        with step(benchmark.id):
            adoptions.set_result(merge=merge, base=base, commit=commit)
            # Nobody else can ask for a merge's job again, and its failure may have been chance.
            ensure_job(route=route, commit=commit, priority=Priority.FRESH, again=commit != merge.head)
            advance(route)
    assert merge.commit is not None
    job = job_of(route, merge.commit)
    check = check_of(job, benchmark.verifier) if job else None
    _require_no_failure(job, check, "The result of merging")
    if check is None:
        return False
    must_be_better = benchmark.spec.adopt_only_better or merge.maintainer is None
    if must_be_better or not merge.reason:
        if standings.of_main(benchmark).stage == Stage.COMPUTING and benchmark.spec.verifier.score:
            return False
        (_require_better if must_be_better else _require_no_worse)(benchmark, check)
    if merge.maintainer is None and (check.flags or check.uploaded or Yardstick(benchmark).versus(check) is None):
        raise Conflict("This result needs a maintainer's review.")
    # If a maintainer's push wins this race, the next round sees it and builds the merge again.
    moved = benchmark.repository.move(MAIN, old=base.sha, new=merge.commit.sha)
    if not moved and benchmark.repository.branches([MAIN]).get(MAIN) == base.sha:
        return False
    record_branches(benchmark, [])
    return True


def _build(merge: Merge, base: str) -> str:
    route, repository = merge.route, merge.route.benchmark.repository
    tree = _merged_tree(route, base)
    if repository.is_ancestor(base, merge.head.sha):
        return merge.head.sha
    title = route.pull_request.title if hasattr(route, "pull_request") else merge.head.subject
    message = f"Adopt {route.branch}\n\n{title}\n\n{merge.reason}".strip() + "\n"
    return repository.commit(
        tree, parents=[base, merge.head.sha], message=message, author=str(merge.maintainer or "Shoal")
    )


def _merged_tree(route: Route, base: str) -> str:
    repository = route.benchmark.repository
    if repository.is_ancestor(route.head.sha, base):
        raise Conflict("Main already holds every commit of this route.", code="nothing_to_adopt")
    try:
        return repository.merge_tree(base, route.head.sha)
    except MergeConflict as conflict:
        advice = "Merge main into the route, resolve that, and push."
        raise Conflict(f"The route conflicts with main in {some(conflict.files, 20)}. {advice}") from None
    except UnrelatedHistories:
        raise Conflict("The route shares no history with main. Start it from main.", code="unrelated") from None


def _require_reviewed(route: Route, head: str) -> None:
    if head != route.head.sha:
        # A short id can be forged, so only the whole one says what was reviewed.
        short = len(head) >= 4 and route.head.sha.startswith(head)
        advice = "Name it in full." if short else "That is not the commit that you named; review it first."
        raise Conflict(f"The route's head is {route.head.sha}. {advice}", code="head_moved")


def _require_no_failure(job: Job | None, check: Check | None, subject: str) -> None:
    if job and job.state == State.FAILED:
        raise Conflict(f"{subject} failed in job {job.id}. {job.message}", code="job_failed")
    if check and check.uploaded and not check.benchmark.spec.adopt_uploaded:
        advice = "This benchmark adopts only what the server has run."
        raise Conflict(f"{subject} has outputs that were uploaded, not reproduced. {advice}", code="uploaded")
    if check and not check.passed:
        unmet = [f'"{each.name}"' for each in check.result.criteria if each.role == "required" and not each.met]
        cause = f"It does not meet {some(unmet)}." if unmet else " ".join(check.result.problems[:1])
        raise Conflict(f"{subject} did not pass its check ({check.verdict}). {cause}", code="not_passing")


def _require_no_worse(benchmark: Benchmark, check: Check) -> None:
    yardstick = Yardstick(benchmark)
    if yardstick.main and yardstick.is_worse(check):
        scores = f"{check.score:.6g}, which is worse than main's {yardstick.main.score:.6g}"
        raise Conflict(f"The result scores {scores}. Give a reason to adopt it anyway.", code="reason_needed")


def _require_better(benchmark: Benchmark, check: Check) -> None:
    """Any passing result is better than a main that has no score."""
    versus = Yardstick(benchmark).versus(check)
    if versus and versus.verdict != "better":
        found = "ties with" if versus.verdict == "tie" else "is worse than"
        gain = f"a gain of {versus.delta:.3g}, from {versus.low:.3g} to {versus.high:.3g}"
        raise Conflict(f"The result {found} main ({gain}), and must be better.", code="not_better")


def _fresh(benchmark_id: int) -> Benchmark:
    """Publishing holds the repository's lock too, so what is read under that lock stays current."""
    return Benchmark.objects.select_related("current").get(id=benchmark_id)
