"""A long download lists the ranking that it began with, though routes move on while it is read."""

from shoal.apps.checks.models import Check
from shoal.apps.confirmations import answers
from shoal.apps.jobs.models import JobLink
from shoal.board.models import Standing
from verifiers.ranking import Entry


def turn_back(standing: Standing, entry: Entry) -> None:
    """Give this copy of a standing the result that it had as `entry`."""
    if standing.head_check_id == entry.check:
        return
    check = Check.objects.select_related("verifier", "job__commit").get(id=entry.check)
    link = JobLink.objects.filter(route=standing.route_id, job=check.job_id).select_related("commit").last()
    asked = answers.shown_for(check, entry.outputs) if check.verifier.is_sealed else None
    standing.head_check, standing.route.head = check, (link or check.job).commit
    standing.since, standing.after_reveal = entry.since, standing.benchmark.is_after_reveal(entry.since)
    standing.method, standing.passing, standing.confirmation = entry.method, entry.passed, asked.answer if asked else ""
    standing.same_as, standing.holds_disqualified = entry.same_as, entry.disqualified
