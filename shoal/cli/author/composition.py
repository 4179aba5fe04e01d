"""`shoal analyse composition`: does the winner depend on the mix of test conditions?"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shoal.cli.options import Json
from shoal.cli.terminal import print_json, print_table, say
from shoal.client import ShoalError

if TYPE_CHECKING:
    from verifiers.analyses.composition.analysis import Analysis
    from verifiers.analyses.composition.study import Study


class Better(StrEnum):
    HIGHER = "higher"
    LOWER = "lower"


def composition(
    scores: Annotated[Path, typer.Option(metavar="FILE", help="A table of model, condition and value.")],
    regimes: Annotated[Path, typer.Option(metavar="FILE", help="A table of condition and arm, which is its side.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the tables and the figure go.")],
    policy: Annotated[Path | None, typer.Option(metavar="FILE", help="Runs, sides, grid and seeds, as JSON.")] = None,
    better: Annotated[Better | None, typer.Option(help="Which values are good, if no column says so.")] = None,
    sides: Annotated[
        list[str] | None, typer.Option("--arm", metavar="LABEL", help="Twice: side A, then side B.")
    ] = None,
    step: Annotated[float | None, typer.Option(help="Of the grid of mixes.", show_default="0.001")] = None,
    draws: Annotated[int | None, typer.Option(help="Resamplings and permutations.", show_default="10000")] = None,
    seed: Annotated[int | None, typer.Option(help="Of both.", show_default="0")] = None,
    as_json: Json = False,
) -> None:
    """Find out whether the best model depends on the mix of two kinds of test condition."""
    from verifiers.analyses.composition import writing
    from verifiers.analyses.composition.analysis import analyse
    from verifiers.analyses.composition.inputs import read_study
    from verifiers.analyses.composition.policy import policy_of, read_policy

    if policy and (sides or (step, draws, seed) != (None, None, None)):
        raise ShoalError("A policy fixes the sides, the step, the draws and the seed. Give it or them.", code="invalid")
    if sides and len(sides) != 2:
        raise ShoalError("Give --arm twice: side A, then side B.", code="invalid")
    drawn = {key: value for key, value in (("draws", draws), ("seed", seed)) if value is not None}
    grid = {} if step is None else {"step": step}
    options = {"primary_arms": sides or None, "composition_grid": grid, "resampling": drawn, "permutation": drawn}
    inputs = {"scores": scores, "regimes": regimes} | ({"policy": policy} if policy else {})
    try:
        chosen = read_policy(policy) if policy else policy_of(options, "The options")
        study = read_study(scores, regimes, chosen, better)
        analyses = analyse(study)
        writing.write(study, analyses, inputs, out)
    except OSError as error:
        raise ShoalError(f"{out} cannot be written: {error.strerror}.", code="invalid") from error
    if as_json:
        print_json(writing.record(study, analyses, inputs) | {"warnings": list(study.notices)})
        return
    _summarise(study, analyses)
    say(f"\nWrote eleven tables, {writing.FIGURE}, {writing.RECORD} and {writing.CHECKSUMS} to {out}.")


def _summarise(study: "Study", analyses: "list[Analysis]") -> None:
    from verifiers.analyses.composition.analysis import headline

    (a, b), members = study.regimes.arms, study.regimes.members()
    say(f"{len(study.models)} models on {len(study.conditions):,} conditions.")
    say(f"The mix λ is the share of A, {a} ({members[0].sum():,}), against B, {b} ({members[1].sum():,}).")
    for each in analyses:
        found, values = headline(study, each), study.values(each.metric)
        means = [values.mean(axis=0), *(values[side].mean(axis=0) for side in members)]
        order = each.aggregate.argsort(kind="stable")
        say(f"\n{each.metric} ({each.direction.replace('_', ' ')})")
        rows = [[study.models[model], *(f"{mean[model]:#.4g}" for mean in means)] for model in order]
        print_table([["Model", "All", "A", "B"], *rows])
        first, *later = found.leads
        passes = ", then ".join(f"to {lead.model} at λ = {lead.share:.6f}" for lead in later)
        say(f"The lead passes from {first.model} {passes}." if later else f"{first.model} leads at every mix.")
        say(f"Keeping {found.aggregate_winner}, the best overall, costs at most {found.greatest_regret:.6f}.")
        say(f"Pairs that cross: {found.crossing_pairs} of {found.pairs}.")
    for notice in study.notices:
        say(notice)
