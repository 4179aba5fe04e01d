"""What stands in the way of adopting a route. Each refusal names the reason."""

from typing import Literal

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import require_open
from shoal.apps.checks.models import Check
from shoal.apps.checks.services import check_of
from shoal.apps.confirmations import answers
from shoal.apps.confirmations.models import Answer
from shoal.apps.jobs.models import Job, Origin
from shoal.apps.jobs.services import job_of
from shoal.apps.routes.models import Route, main_of
from shoal.board.against_main import Yardstick
from shoal.core.errors import Conflict
from shoal.git.repository import MergeConflict, UnrelatedHistories
from shoal.recovery.leases import State
from verifiers.ranking import sort_key
from verifiers.text import some


def needs_reason(why: str) -> Conflict:
    return Conflict(f"{why} Give a reason to adopt it anyway.", code="reason_needed")


def is_private(route: Route) -> bool:
    return route.benchmark.routes_are_private and not (route.author and route.benchmark.is_maintained_by(route.author))


def require_adoptable(route: Route) -> None:
    """Raise the reason, if there is one, why no maintainer can adopt the route as it is."""
    require_open(route.benchmark)
    if not route.is_open:
        raise Conflict(f"The route {route.branch} is already {route.state}.", code=route.state)
    if is_private(route):
        raise Conflict("Routes are private here, and adopting one would show it to everyone.", code="private")
    if route.copy_of:
        raise Conflict(f"This route is a suite's copy. Adopt it on {route.copy_of.benchmark.slug}.", code="copy")
    if route.disqualified:
        raise Conflict(f"The route {route.branch} is disqualified. Reinstate it first.", code="disqualified")
    job = job_of(route, route.head)
    check = check_of(job, route.benchmark.verifier) if job else None
    require_no_failure(job, check, f"The route's head, {route.head.short},")
    if job is None and not route.wants_job:
        raise Conflict(f"The route's head, {route.head.short}, was saved without a job. Run it first.", code="not_run")
    if check is None:
        version = route.benchmark.verifier.version
        raise Conflict(
            f"The route's head, {route.head.short}, has no check by verifier v{version} yet.", code="pending"
        )
    merged_tree(route, main_of(route.benchmark).head.sha)
    require_no_failure(None, result := known_result(route), "The result of merging")
    if result and route.benchmark.spec.adopt_only_better:
        require_better(route.benchmark, result)


def known_result(route: Route) -> Check | None:
    """The check that main would have after adopting the route: its own, or that of the same merge made earlier."""
    main = main_of(route.benchmark)
    if route.benchmark.repository.is_ancestor(main.head.sha, route.head.sha):
        return route.standing.head_check
    earlier = route.merges.filter(head=route.head, base=main.head).select_related("commit").last()
    job = job_of(route, earlier.commit) if earlier and earlier.commit else None
    return check_of(job, route.benchmark.verifier) if job else None


def merged_tree(route: Route, base: str) -> str:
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


def require_reviewed(route: Route, head: str, check: int | None) -> None:
    if head != route.head.sha:
        # A short id can be forged, so only the whole one says what was reviewed.
        short = len(head) >= 4 and route.head.sha.startswith(head)
        advice = "Name it in full." if short else "That is not the commit that you named; review it first."
        raise Conflict(f"The route's head is {route.head.sha}. {advice}", code="head_moved")
    job = job_of(route, route.head)
    if check is not None and not (job and job.checks.filter(id=check).exists()):
        advice = "Review the outputs that it has now."
        raise Conflict(f"Check {check} is not that of the route's present outputs. {advice}", code="check_moved")
    # A commit says what a run makes, but not which of several uploads was looked at.
    if check is None and job and job.origin == Origin.UPLOADED:
        uploads = route.job_links.filter(commit=route.head, job__origin=Origin.UPLOADED).count()
        if uploads > 1:
            advice = "Name the check that you reviewed."
            raise Conflict(f"Outputs were uploaded {uploads} times for this commit. {advice}", code="check_needed")


def require_no_failure(job: Job | None, check: Check | None, subject: str) -> None:
    if job and job.state == State.FAILED:
        raise Conflict(f"{subject} failed in job {job.id}. {job.message}", code="job_failed")
    if check and check.uploaded and not check.benchmark.spec.adopt_uploaded:
        advice = "This benchmark adopts only what the server has run."
        raise Conflict(f"{subject} has outputs that were uploaded, not reproduced. {advice}", code="uploaded")
    if check and not check.passed:
        unmet = [f'"{each.name}"' for each in check.result.criteria if each.role == "required" and not each.met]
        cause = f"It does not meet {some(unmet)}." if unmet else " ".join(check.result.problems[:1])
        raise Conflict(f"{subject} did not pass its check ({check.verdict}). {cause}", code="not_passing")


def require_no_worse(benchmark: Benchmark, check: Check) -> None:
    yardstick = Yardstick(benchmark)
    if (rival := yardstick.rival(check)) and yardstick.is_worse(check):
        scores = f"{check.score:.6g}, which is worse than main's {rival.score:.6g}"
        raise needs_reason(f"The result scores {scores}.")


def to_beat(benchmark: Benchmark, check: Check, *, automatic: bool = False) -> Check | None:
    """A maintainer may add a method that leads nothing. The server adds only one that beats all on main."""
    yardstick = Yardstick(benchmark)
    return None if yardstick.is_new(check) and not automatic else yardstick.rival(check)


def confirmation_lacking(
    benchmark: Benchmark, check: Check, main: Check | None
) -> Literal["", "no_gain", "refused", "question"]:
    """What stands between a result and an adoption without a reason. This asks the sealed part nothing."""
    if not benchmark.verifier.confirms_gains or main is None or main.score is None:
        return ""
    own, mains = (sort_key(each.score, benchmark.spec.verifier.better) for each in (check, main))
    if own is None or mains is None or own >= mains:
        return "no_gain"
    answer = answers.gain_over(check, main)
    return "" if answer == Answer.CONFIRMED else "refused" if answer == Answer.NOT_CONFIRMED else "question"


def require_chance_of_confirmation(benchmark: Benchmark, check: Check, main: Check | None) -> None:
    if (lacking := confirmation_lacking(benchmark, check, main)) == "no_gain":
        raise needs_reason("The result is no gain over main, so none can be confirmed.")
    if lacking == "refused":
        raise not_confirmed()


def not_confirmed() -> Conflict:
    return needs_reason("The sealed part did not confirm the result's gain, over main or the route that led.")


def require_better(benchmark: Benchmark, check: Check) -> None:
    """Any passing result is better than a main that has no score, or lacks its method."""
    yardstick = Yardstick(benchmark)
    versus = None if yardstick.is_new(check) else yardstick.versus(check)
    if versus and versus.verdict != "better":
        found = "ties with" if versus.verdict == "tie" else "is worse than"
        gain = f"a gain of {versus.delta:.3g}, from {versus.low:.3g} to {versus.high:.3g}"
        raise Conflict(f"The result {found} main ({gain}), and must be better.", code="not_better")
