"""A result beside a benchmark's baselines, for a person to read."""

from typing import TYPE_CHECKING

from shoal.cli.terminal import figure, print_table, say

if TYPE_CHECKING:
    from verifiers.benchmark.spec import Spec
    from verifiers.results.check import Check, Controls

_COLUMNS = 6


def print_baselines(spec: "Spec", controls: "Controls", own: dict[str, "Check"]) -> None:
    """The best score first. --json has the quantities for which there is no room."""
    from verifiers.metrics.quantities import MEAN_ROWWISE

    table, results = spec.verifier, controls.results
    shown = list(dict.fromkeys(filter(None, [table.score, *table.quantity_names()])))[:_COLUMNS]
    rows = [(name + ("" if result.rival else " *"), result.quantities) for name, result in results.items()]
    rows += [(f"> {name}", check.quantities) for name, check in own.items() if check.quantities]
    if score := table.score:
        rows.sort(key=lambda row: row[1].get(score, 0.0), reverse=table.better == "higher")
    lines = [[name, *(figure(quantities.get(each)) for each in shown)] for name, quantities in rows]
    print_table([["", *(name.removeprefix(MEAN_ROWWISE) for name in shown)], *lines])
    if not all(result.rival for result in results.values()):
        say("* Has seen the answers, so no route has to beat it.")
