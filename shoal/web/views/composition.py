"""Does the leader depend on the mix of conditions?"""

import json

from django.http import HttpRequest, HttpResponse

from shoal.composition import reading
from shoal.composition.lineup import Entrant
from shoal.composition.report import Finding, Regime, per_cent
from shoal.http import lookups
from shoal.web.charts import mix_curves
from shoal.web.pages import api_path, benchmark_page, live
from verifiers.results.compare import ENOUGH_UNITS

_MIXES = {str(mix): mix for mix in range(101)}


@live(also=reading.version)
def composition(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark, asked = lookups.benchmark(slug), request.GET
    latest = reading.latest(benchmark)
    offered = sorted(latest.regimes, key=lambda each: (each.name != asked.get("regime"), bool(each.withheld)))
    context: dict[str, object] = {"latest": latest, "regime": offered[0] if offered else None}
    view = {}
    if offered and (findings := offered[0].quantities):
        finding = next((each for each in findings if each.quantity == asked.get("quantity")), findings[0])
        finding, entrants = mix_curves.worth_drawing(finding, latest.entrants)
        context |= _drawn(offered[0], finding, entrants, _MIXES.get(asked.get("mix", "")))
        context["chart"] = mix_curves.risk_chart(finding, entrants, whole="whole" in asked)
        view = {"regime": offered[0].name, "quantity": finding.quantity, "mix": str(context["mix"])}
    twin = api_path(benchmark, "composition/", view)
    return benchmark_page(request, benchmark, "composition/page.html", context, tab="composition", json=twin)


def _drawn(regime: Regime, finding: Finding, entrants: list[Entrant], mix: int | None) -> dict[str, object]:
    first, second = regime.arms
    own = round(100 * first.conditions / (first.conditions + second.conditions))
    mix = own if mix is None else mix
    regret, greatest = mix_curves.readings(finding.regret), max(finding.regret.values)
    return {
        "finding": finding,
        "first": first,
        "second": second,
        "mix": mix,
        "own_mix": own,
        "too_narrow": min(first.perturbations, second.perturbations) < ENOUGH_UNITS,
        "rows": mix_curves.rows(finding, entrants, mix),
        "regret": entrants[0].kind == "main"
        and {
            "chart": mix_curves.regret_chart(finding),
            "now": regret[mix],
            "every": json.dumps(regret),
            "greatest": mix_curves.figure(greatest),
            "greatest_at": finding.regret.values.index(greatest),
        },
        "crossings": [
            (per_cent(each.share), entrants[each.ahead], entrants[each.behind], f"{100 * each.stability:.0f} %")
            for each in finding.crossings
            if {entrants[each.ahead].kind, entrants[each.behind].kind} != {"baseline"}
        ],
    }
