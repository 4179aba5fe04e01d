"""What is worth a second look in a sound benchmark folder, before it is published."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from verifiers import criteria, scoring
from verifiers.check import Check, ControlResult, Controls
from verifiers.errors import Unreadable
from verifiers.folder import Entry
from verifiers.making.holdout import labels_of
from verifiers.making.splitting import Condition, named
from verifiers.readers.delimited import read_table
from verifiers.readers.matrices import open_matrix
from verifiers.readers.matrix import Wanted
from verifiers.spec import Cells, Rowwise, Spec
from verifiers.text import counted, joined, quoted

_TABLES = (".h5ad", ".parquet", ".csv", ".tsv", ".csv.gz", ".tsv.gz")
# Nothing but labels is read, so a file of any size will do.
_ANY_SIZE = 1 << 40


def of_criteria(spec: Spec, folder: Path, controls: Controls) -> list[str]:
    required = [place for place, criterion in enumerate(spec.criteria) if criterion.role == "required"]
    if not required:
        return ["No criterion is required, so every valid output passes."]
    warnings = []
    if best := _perfect(spec, folder, controls):
        results = criteria.evaluate(spec, best.quantities, best.groups, controls)
        for result in (results[place] for place in required if not results[place].met):
            warnings.append(f"Even the key itself does not meet {quoted(result.name)} ({result.bound}).")
    passing = [
        name
        for name, result in controls.results.items()
        if result.rival
        and criteria.verdict(criteria.evaluate(spec, result.quantities, result.groups, controls)) == "passed"
    ]
    if passing:
        warnings.append(f'A simple baseline passes: {joined(passing)}. Add a criterion with the bound "controls".')
    return warnings


def _perfect(spec: Spec, folder: Path, controls: Controls) -> Check | ControlResult | None:
    if not isinstance(table := spec.verifier, Cells):
        return controls.results.get("ground_truth")
    with tempfile.TemporaryDirectory(prefix="shoal-key-") as work:
        outputs = Path(work) / "outputs"
        for name in spec.job.outputs:
            (outputs / name).parent.mkdir(parents=True, exist_ok=True)
            (outputs / name).touch()
        shutil.copyfile(folder / table.truth, outputs / table.prediction_file(spec.job.outputs))
        check = scoring.score(spec, folder, outputs, Path(work) / "scratch", controls).check
    return check if check.quantities else None


def of_leaks(spec: Spec, folder: Path, entries: Sequence[Entry]) -> list[str]:
    """Public files with values for the key's genes in the key's conditions."""
    if not isinstance(table := spec.verifier, Rowwise | Cells):
        return []
    hidden, genes = _contents(table, folder, table.truth, [])
    if isinstance(table, Rowwise):
        text = read_table((folder / table.rows).resolve(), table.rows, required=table.label_columns())
        hidden = set(labels_of(table, pd.DataFrame(text.columns)))
    warnings = []
    for name in (entry.path for entry in entries):
        if name.startswith(("data/", "starter/")) and name.lower().endswith(_TABLES) and name != table.rows:
            conditions, found = _contents(table, folder, name, genes)
            if (both := conditions & hidden) and not set(found).isdisjoint(genes):
                warnings.append(
                    f"{name} is public, and has values for {counted(len(both), 'hidden condition')}: {named(both)}. "
                    "If those are measurements, the key leaks."
                )
    return warnings


def _contents(table: Rowwise | Cells, folder: Path, name: str, genes: list[str]) -> tuple[set[Condition], list[str]]:
    layers = [table.layer, "X"] if isinstance(table, Rowwise) else ["X"]
    try:
        wanted = Wanted(layers, table.label_columns(), genes, _ANY_SIZE)
        with open_matrix((folder / name).resolve(), name, wanted) as source:
            if not set(table.label_columns()) <= set(source.columns):
                return set(), source.genes
            return {label for label in labels_of(table, pd.DataFrame(source.columns)) if label[-1]}, source.genes
    except Unreadable:
        return set(), []
