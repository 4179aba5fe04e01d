"""What an adoption does to the methods that its route is no attempt at."""

from shoal.apps.adoptions.models import Merge
from shoal.apps.checks.models import Check, Verdict
from shoal.apps.checks.services import check_of
from shoal.apps.jobs.models import Fault, Job
from shoal.apps.jobs.services import job_of
from shoal.board.against_main import Yardstick
from shoal.board.models import Stage
from shoal.core.errors import Conflict
from shoal.flow import adoptable
from shoal.recovery.leases import State
from verifiers.text import some

_SCORED = (Verdict.PASSED, Verdict.FAILED)


def are_unharmed(merge: Merge) -> bool:
    """False while a result is on its way. Raises Conflict.

    A method that is new, or passed on main, must pass. One that failed there, as a baseline does, must still give a
    result. Making one worse by more than the noise, or removing one, takes a reason.
    """
    assert merge.base is not None
    assert merge.commit is not None
    if not (merge.base.methods or merge.commit.methods):
        return True
    benchmark, yardstick, is_known = merge.route.benchmark, Yardstick(merge.route.benchmark), True
    if not merge.reason and (gone := sorted(merge.base.trees.keys() - merge.commit.trees.keys())):
        raise adoptable.needs_reason(f"It removes {some([_named(each) for each in gone])} from main.")
    for commit in merge.bystanders():
        held, job = yardstick.held.get(commit.method), job_of(merge.route, commit)
        if held is None and merge.maintainer is None:
            raise Conflict(f"It also adds {_named(commit.method)}, which needs a maintainer's review.")
        check, before = check_of(job, benchmark.verifier) if job else None, held.head_check if held else None
        if (held and held.stage == Stage.COMPUTING) or not (check or (job and job.state == State.FAILED)):
            is_known = False
            continue
        if held and _was_broken(held.job, before):
            continue
        may_fail = held and not (before and before.passed) and check and check.verdict in _SCORED and not check.uploaded
        adoptable.require_no_failure(job, None if may_fail else check, f"After merging, {_named(commit.method)}")
        assert check is not None
        if merge.maintainer is None and check.flags:
            raise Conflict("This result needs a maintainer's review.")
        if before and before.score is not None and not merge.reason and _is_harmed(yardstick, check):
            scores = f"{check.score:.6g}, which is worse than its {before.score:.6g} on main"
            raise adoptable.needs_reason(f"After merging, {_named(commit.method)} scores {scores}.")
    return is_known


def _was_broken(job: Job | None, check: Check | None) -> bool:
    """By its own fault. Of a method whose job was lost or cancelled, nothing is known."""
    if check:
        return check.verdict == Verdict.INVALID
    return job is not None and job.state == State.FAILED and job.fault != Fault.SERVER


def _is_harmed(yardstick: Yardstick, check: Check) -> bool:
    versus = yardstick.versus(check)
    return versus.verdict == "worse" if versus else yardstick.is_worse(check)


def _named(method: str) -> str:
    return f"the method {method}" if method else "the top-level method"
