"""A published Open Problems table as a benchmark's references and bounds."""

from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from tomlkit import TOMLDocument

from shoal.authoring import editing_toml
from shoal.authoring.openproblems.files import PublishedTable
from shoal.authoring.openproblems.leaderboard import Standing, analyse, bounds_of, on_dataset, value_of
from verifiers.benchmark.fields import Bounds, Frozen, Url
from verifiers.benchmark.spec import Spec, load
from verifiers.errors import BenchmarkError
from verifiers.text import quoted, some_quoted


class Imported(Frozen):
    dataset: str
    changed: bool
    added: list[str]
    updated: list[str]
    unchanged: list[str]
    bounds: dict[str, Bounds]
    notices: list[str]


def import_table(table: PublishedTable, folder: Path, dataset: str | None = None) -> Imported:
    """A reference of the same name takes the table's figures and keeps its wording. Others stay as they are.

    Raises BenchmarkError, or Unreadable for a dataset that the table lacks.
    """
    spec = load(folder)
    _require_same_metrics(table, spec)
    if dataset is None and len(table.datasets) > 1:
        choices = some_quoted(table.datasets, 30)
        raise BenchmarkError(f"The table has several datasets. Give --dataset, one of: {choices}.")
    dataset = table.datasets[0] if dataset is None else dataset
    table = on_dataset(table, dataset)
    analysis = analyse(table)
    bounds = _bounds(table) if spec.verifier.rescaled_names() else {}
    references = _references(table, spec, analysis.methods)
    changed = editing_toml.edit(folder, lambda document: _write(document, bounds, references))
    before, after = ({each.name: each for each in state.references} for state in (spec, load(folder)))
    notices = [
        f"These results were measured on {quoted(dataset)}. They are comparable only if the benchmark has the same "
        "data and the same split.",
        *analysis.notices,
    ]
    if spec.verifier.pinned_bounds() != bounds:
        notices.append(
            "The bounds changed, and with them the scale of overall. Review the criteria and any other references "
            "that give a figure for it. Publishing makes a new verifier version."
        )
    if left_out := len(table.methods) - len(references):
        notices.append(f"Methods left out because they have no result on this dataset: {left_out}.")
    return Imported(
        dataset=dataset,
        changed=changed,
        added=[name for name in references if name not in before],
        updated=[name for name in references if name in before and before[name] != after[name]],
        unchanged=[name for name in references if before.get(name) == after[name]],
        bounds=bounds,
        notices=notices,
    )


def _require_same_metrics(table: PublishedTable, spec: Spec) -> None:
    theirs, verifier = [metric.metric_id for metric in table.metrics], spec.verifier
    # With only some of those that are rescaled, a table's score is not the benchmark's overall.
    ours = list(verifier.rescaled_names() or verifier.quantity_names())
    if not (set(theirs) == set(ours) if verifier.rescaled_names() else set(theirs) <= set(ours)):
        raise BenchmarkError(
            f"The table's metrics are not the benchmark's. The table has {some_quoted(theirs, 8) or 'none'}; "
            f"the benchmark has {some_quoted(ours, 8) or 'none'}."
        )
    for metric in table.metrics:
        better = "higher" if metric.maximize else "lower"
        if verifier.direction(metric.metric_id) not in (None, better):
            raise BenchmarkError(f"A {better} {quoted(metric.metric_id)} is better in the table, and worse here.")


def _bounds(table: PublishedTable) -> dict[str, Bounds]:
    bounds = {}
    for metric in table.metrics:
        if (extremes := bounds_of(table, table.datasets[0], metric)) is None:
            raise BenchmarkError(f"The table's controls give no range for {quoted(metric.metric_id)}, so no bounds.")
        bounds[metric.metric_id] = extremes
    return bounds


def _references(table: PublishedTable, spec: Spec, standings: list[Standing]) -> dict[str, dict[str, Any]]:
    methods, names = {method.method_id: method for method in table.methods}, Counter(row.name for row in standings)
    score = "overall" if spec.verifier.rescaled_names() else "mean_score"
    references: dict[str, dict[str, Any]] = {}
    for row in sorted(standings, key=lambda row: row.control):
        values = {each.metric_id: value_of(table, table.datasets[0], row.method, each) for each in table.metrics}
        if not (quantities := {metric: value for metric, value in values.items() if value is not None}):
            continue
        if score in spec.verifier.quantity_names():
            # The published figure came from unrounded values, so it is the better one where both agree.
            quantities = {score: row.published if row.published and row.agrees() else round(row.score, 4)} | quantities
        # A control goes by its id, which is the name of the computed control that replaces it.
        name = row.method if row.control or names[row.name] > 1 or row.name in methods else row.name
        method = methods[row.method]
        wording = {"url": _address(method.code_url), "note": " ".join((method.method_summary or "").split())}
        references[name] = {
            "name": name,
            **{key: text for key, text in wording.items() if text},
            "control": row.control,
            "quantities": quantities,
        }
    return references


def _address(url: str | None) -> str:
    try:
        return TypeAdapter[str](Url).validate_python((url or "").strip())
    except ValidationError:
        return ""


def _write(document: TOMLDocument, bounds: dict[str, Bounds], references: dict[str, dict[str, Any]]) -> None:
    if bounds:
        editing_toml.put(
            document["verifier"], {"bounds": {metric: each.model_dump() for metric, each in bounds.items()}}
        )
    for name, reference in references.items():
        entry = next((each for each in document.get("references", []) if each["name"].strip() == name), None)
        if entry is None:
            editing_toml.append(document, "references", reference)
            continue
        if entry.get("control", False) != reference["control"]:
            editing_toml.put(entry, {"control": reference["control"]})
        editing_toml.put(entry, {"quantities": reference["quantities"]})
