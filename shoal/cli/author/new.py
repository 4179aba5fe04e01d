"""`shoal benchmark new`: a benchmark folder from one's own h5ad."""

import shlex
import sys
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from shoal.authoring.making.choices import Choices, Kind, Task, Undecided, UndecidedUse, UndecidedWay
from shoal.cli.options import Json
from shoal.cli.terminal import note, report
from shoal.client import ShoalError
from verifiers.errors import BenchmarkError

_SHOWN = 40
_SEVERAL = ("covariates", "controls", "test_in", "test_values", "keep", "describe", "apart", "pool")
_YES_OR_NO = {
    "normalise": "Scale each cell to 10,000 counts and take log1p?",
    "merge_case": "Are such labels one?",
    "subtract_controls": "Are they expression, from which to subtract the controls?",
}


def _option(panel: str, metavar: str, sentence: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar or None, help=sentence, rich_help_panel=panel, **limits)


def new(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="An h5ad of single cells, replicates or effects.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to make. It must be new or empty.")],
    perturbation: Annotated[str | None, _option("Labels", "COLUMN", "The column that names the perturbation.")] = None,
    covariates: Annotated[
        list[str] | None, _option("Labels", "COLUMN", "Such as the cell type. Repeatable.", "--covariate")
    ] = None,
    no_covariates: Annotated[bool, _option("Labels", "", "Pool all groups.", "--no-covariates")] = False,
    controls: Annotated[
        list[str] | None, _option("Labels", "LABEL", "A label of control cells. Repeatable.", "--control")
    ] = None,
    drop: Annotated[
        list[str] | None, _option("Labels", "LABEL", "A label whose rows to leave out. Repeatable.")
    ] = None,
    real: Annotated[list[str] | None, _option("Labels", "LABEL", "A real name, though it looks like none.")] = None,
    apart: Annotated[list[str] | None, _option("Labels", "COLUMN", "Keep its values apart, as doses are.")] = None,
    pool: Annotated[list[str] | None, _option("Labels", "COLUMN", "Pool rows that differ in it.")] = None,
    merge_case: Annotated[bool | None, _option("Labels", "", "Is klf1 KLF1?", "--merge-case/--keep-case")] = None,
    combinations: Annotated[str | None, _option("Labels", "TEXT", "What joins a combination's parts, or ''.")] = None,
    targets: Annotated[str | None, _option("Labels", "FILE", "A table of each perturbation and its gene.")] = None,
    no_targets: Annotated[bool, _option("Labels", "", "The perturbations are not genes.", "--no-targets")] = False,
    keep: Annotated[list[str] | None, _option("Labels", "COLUMN", "Publish it for the training rows.")] = None,
    describe: Annotated[list[str] | None, _option("Labels", "COLUMN", "Publish it for hidden conditions too.")] = None,
    kind: Annotated[Kind | None, _option("Values", "", "By default, told from the rows.")] = None,
    pseudobulk: Annotated[bool, _option("Values", "", "Make effects from single cells.", "--pseudobulk")] = False,
    replicate: Annotated[str | None, _option("Values", "COLUMN", "The ceiling's halves follow it.")] = None,
    layer: Annotated[str | None, _option("Values", "NAME", "A layer, or raw. By default, X.")] = None,
    normalise: Annotated[bool | None, _option("Values", "", "Scale counts to 10,000 a cell, then log1p.")] = None,
    subtract_controls: Annotated[bool | None, _option("Values", "", "For rowwise: are the rows expression?")] = None,
    genes: Annotated[int | None, _option("Values", "N", "Keep the N most variable in training rows.", min=2)] = None,
    min_cells: Annotated[int, _option("Values", "N", "Drop conditions with fewer cells.", min=1)] = 10,
    split: Annotated[Task | None, _option("Split", "", "What to hide.")] = None,
    test_in: Annotated[list[str] | None, _option("Split", "VALUE", "A group to test a transfer in.")] = None,
    split_column: Annotated[str | None, _option("Split", "COLUMN", "A split of your own.")] = None,
    test_values: Annotated[
        list[str] | None, _option("Split", "VALUE", "What marks the test set there.", "--test-value")
    ] = None,
    fraction: Annotated[float, _option("Split", "SHARE", "How much to hide of what could be.")] = 0.3,
    seed: Annotated[int, _option("Split", "N", "The same seed gives the same split.", min=0)] = 0,
    slug: Annotated[str | None, typer.Option(help="By default, from the folder's name.")] = None,
    title: Annotated[str | None, typer.Option(help="By default, the folder's name.")] = None,
    as_json: Json = False,
) -> None:
    """Make a benchmark folder, with a working starter, from an h5ad. On a terminal, it asks what is not plain."""
    options = dict(locals())  # Each field of `Choices` is the parameter of its name.
    from shoal.authoring.making.writing import make

    if covariates and no_covariates:
        raise ShoalError("Pass --covariate or --no-covariates, not both.", code="bad_benchmark")
    given = {each.name: options[each.name] for each in fields(Choices) if options[each.name] not in (None, [])}
    choices = Choices(**given | ({"covariates": []} if no_covariates else {}))
    while True:
        try:
            made = make(source, folder, choices)
            break
        except Undecided as question:
            if as_json or not on_a_terminal():
                raise ShoalError(str(question), code="undecided") from question
            choices = replace(choices, **_answer(question, choices))
        except BenchmarkError as error:
            raise ShoalError(str(error), code="bad_benchmark") from error
    sizes = (
        "{public_conditions:,} public conditions ({public_rows:,} rows), "
        "{hidden_conditions:,} hidden ({hidden_rows:,} rows), {genes:,} genes"
    ).format(**made.counts)
    lines = [
        *made.choices,
        f"\nWrote {folder}: {sizes}.",
        f"Describe the experiment in its README.md, then run: shoal benchmark check {shlex.quote(str(folder))}",
    ]
    report({"folder": str(folder), **asdict(made)}, as_json, "\n".join(lines))


def on_a_terminal() -> bool:
    return sys.stdin.isatty()


def _answer(question: Undecided, choices: Choices) -> dict[str, Any]:
    """The choices that the person's answer changes."""
    field, candidates = question.field, question.candidates
    if not candidates and field not in _YES_OR_NO:
        raise ShoalError(str(question), code="undecided")
    note(question.reason)
    if field in _YES_OR_NO:
        return {field: typer.confirm(_YES_OR_NO[field], default=field == "normalise" or None, err=True)}
    if isinstance(question, UndecidedWay):
        return question.ways[_pick(candidates, several=False)]
    if isinstance(question, UndecidedUse):
        field = question.uses[_pick(list(question.uses), several=False)]
        return {field: [*(getattr(choices, field) or ()), *candidates]}
    return {field: _pick(candidates, several=field in _SEVERAL)}


def _pick(candidates: list[str], *, several: bool) -> Any:
    numbered = {str(number): name for number, name in enumerate(candidates[:_SHOWN], 1)}
    for number, name in numbered.items():
        note(f"  {number}. {name or 'nothing'}")
    if len(candidates) > _SHOWN:
        note(f"  and {len(candidates) - _SHOWN:,} more, which you can name")
    while True:
        answer = typer.prompt("Numbers, with commas between" if several else "A number or a name", err=True).strip()
        words = [word.strip() for word in answer.split(",")] if several and answer not in candidates else [answer]
        picked = [numbered.get(word, word) for word in words]
        if set(picked) <= set(candidates):
            return picked if several else picked[0]
        note("That is not one of them.")
