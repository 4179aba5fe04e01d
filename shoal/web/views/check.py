from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse

from shoal.apps.accounts.models import Account
from shoal.apps.checks.models import Check, Verdict
from shoal.apps.checks.provenance import credited_for
from shoal.apps.checks.services import hidden_detail, require_retriable
from shoal.board.against_main import Yardstick
from shoal.board.confirmations import said_of
from shoal.board.table import bounds_of, rescaled_of
from shoal.board.withdrawn import why_not_standing
from shoal.flow.running import try_check_again
from shoal.http import lookups
from shoal.web.charts.geometry import Mark, percent
from shoal.web.forms.actions import act, would_work
from shoal.web.pages import api_path, benchmark_page, viewer
from verifiers.results.check import Bounds, ControlResult
from verifiers.results.check import Check as Result


@dataclass(frozen=True)
class Scale:
    """One metric, from its worst control on the left to its best on the right."""

    quantity: str
    value: float
    rescaled: float
    bounds: Bounds
    at: str
    main_at: str
    controls: list[Mark]


def check_detail(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    check, account = lookups.check(slug, number), viewer(request)
    benchmark = check.benchmark

    def again(actor: Account) -> object:
        try_check_again(actor=actor, check=check)
        return check.job

    if response := act(request, again=again):
        return response
    yardstick = Yardstick(benchmark)
    result, is_current = yardstick.result(check), check.verifier_id == benchmark.current_id
    main = yardstick.rival(check) if is_current else None
    names = list(result.quantities)
    context = {
        "check": check,
        "result": result,
        "is_current": is_current,
        "first_route": credited_for([check]).get(check.id),
        "off_board": why_not_standing(check),
        "after_reveal": hasattr(check.job, "provenance") and benchmark.is_after_reveal(check.job.provenance.since),
        "main_check": main,
        "is_new_method": yardstick.is_new(check),
        "versus": yardstick.versus(check),
        "said": said_of(check),
        "scales": _scales(check, main),
        "names": names,
        "outputs": sorted(check.outputs.items()),
        "lines": [
            (label, [values.get(name) for name in names])
            for label, values in [
                ("All", result.quantities),
                *(g for each in result.groups.values() for g in each.items()),
            ]
        ],
        "may_try_again": check.verdict == Verdict.ERROR and would_work(request, require_retriable, check),
        "hidden": account and benchmark.is_maintained_by(account) and hidden_detail(actor=account, check=check),
    }
    twin = api_path(benchmark, f"checks/{number}/")
    return benchmark_page(request, benchmark, "routes/check.html", context, tab="jobs", json=twin)


def _scales(check: Check, main: Check | None) -> list[Scale]:
    def at(result: Result | ControlResult, name: str) -> str:
        rescaled = rescaled_of(check.verifier, result, name)
        return "" if rescaled is None else percent(min(max(rescaled, 0), 1))

    scales, result = [], check.result
    for name, bounds in bounds_of(check.verifier).items():
        if (rescaled := rescaled_of(check.verifier, result, name)) is not None:
            controls = [
                Mark(at(each, name), label=f"{control}: {each.quantities[name]:.6g}")
                for control, each in check.verifier.controls.results.items()
                if at(each, name)
            ]
            main_at = at(main.result, name) if main else ""
            scales.append(Scale(name, result.quantities[name], rescaled, bounds, at(result, name), main_at, controls))
    return scales
