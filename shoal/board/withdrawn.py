"""Why a check's figures are not on the board."""

from shoal.apps.checks import provenance
from shoal.apps.checks.models import Check
from shoal.board.models import Standing


def why_not_standing(check: Check) -> tuple[str, str] | None:
    """A word and a sentence, unless some route stands on the check."""
    if check.job.discredited and (runner := check.job.runner):
        return (
            "withdrawn",
            f"The runner {runner.name} was revoked as untrustworthy, so this result counts nowhere.",
        )
    if check.verifier_id != check.benchmark.current_id or check.verdict not in ("passed", "failed"):
        return None
    holders = Standing.objects.filter(head_check=check, is_hidden=False).select_related("route").order_by("route")
    if holders.filter(is_closed=False, route__disqualified="", holds_disqualified=False).exists():
        return None
    route = check.job.provenance.route
    sources = [route, *(row.route for row in holders)]
    if any(row.holds_disqualified for row in holders):
        sources += [first.route for first in provenance.firsts([check.job_id]).values()]
    if barred := next((each for each in sources if each.disqualified), None):
        return "disqualified", f"{barred.title} is disqualified, so this result counts nowhere. {barred.disqualified}"
    if check.job.of_merge:
        return None
    if holders:
        return "withdrawn", f"The branch of {holders[0].route.title} was deleted, so this result is not on the board."
    return "superseded", f"{route.title} has moved on, so this result is no longer on the board."
