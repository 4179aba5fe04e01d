"""Revoking a runner, and withdrawing all that it ever ran."""

from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.accounts.services import require_admin
from shoal.apps.benchmarks import services as benchmarks
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.runners import services as runners
from shoal.apps.runners.models import Runner
from shoal.flow import work
from shoal.flow.advancing import advance_outdated, step
from shoal.flow.publishing import start_afresh
from shoal.flow.refs import record_branches, turn_at
from shoal.recovery.leases import Setback, State


def revoke(*, actor: Account | None, runner: Runner, untrustworthy: bool = False) -> None:
    """It can be asked again, as for a runner whose forgeries come to light later."""
    # Or a participant could have everybody's results checked again, as often as they liked.
    if untrustworthy and runner.owner_id:
        require_admin(actor, "withdraw the results of a participant's own runner")
    runners.revoke_token(actor=actor, runner=runner)
    for job in runner.jobs.filter(state=State.RUNNING):
        work.abandon_job(job, Setback.RUNNER_STOPPED)
    if untrustworthy:
        _discredit(actor, runner)


def _discredit(actor: Account | None, runner: Runner) -> None:
    """A check never changes, and a confirmation may rest on a forged rival. So each board starts a new version."""
    Runner.objects.filter(id=runner.id, distrusted_at=None).update(distrusted_at=timezone.now())
    jobs = runner.jobs.filter(state__in=(State.SUCCEEDED, State.FAILED), discredited=False)
    for benchmark in Benchmark.objects.filter(id__in=jobs.values("benchmark")):
        with turn_at(benchmark.repository):
            record_branches(benchmark, [])
            with step(benchmark.id) as locked:
                if jobs.filter(benchmark=locked).update(discredited=True):
                    benchmarks.reissue(actor=actor, benchmark=locked, why=f"trust in the runner {runner.name}")
                    start_afresh(locked)
    advance_outdated()
