"""What the Challenge asks for, from the three small files of its controls bundle."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from verifiers.errors import BenchmarkError, blaming
from verifiers.matching import repeats
from verifiers.readers.delimited import read_table
from verifiers.results.grading import Label
from verifiers.text import counted, quoted, some, some_quoted

PERTURBATION, CONTEXT, CONTROL = "target_gene", "context", "non-targeting"
# For each perturbation in each context, where the list gives no number of its own.
CELLS = 400

_GENES, _PERTURBATIONS, _MANIFEST = "gene_names.csv", "pert_counts.csv", "manifest.json"


@dataclass(frozen=True)
class Bundle:
    """`cells` has the number wanted of each context and perturbation, or 0 where any will do."""

    genes: list[str]
    contexts: list[str]
    cells: dict[Label, int]
    panel_id: str | None

    def problems(self, found: Counter[Label]) -> list[str]:
        """Why the Challenge would refuse cells with these labels."""
        if (present := {label[0] for label in found}) != set(self.contexts):
            return [
                f"The Challenge wants the contexts {some_quoted(self.contexts)} in one file, "
                f"and the prediction has {some_quoted(sorted(present))}."
            ]
        problems = []
        if missing := sorted(self.cells.keys() - found.keys()):
            problems.append(f"The prediction lacks {counted(len(missing), 'condition')}: {_named(missing)}.")
        if extra := sorted(found.keys() - self.cells.keys()):
            problems.append(f"{_PERTURBATIONS} does not list {counted(len(extra), 'condition')}: {_named(extra)}.")
        if wrong := sorted(label for label in found if self.cells.get(label, 0) not in (0, found[label])):
            examples = [f"{_named([label])} has {found[label]:,}, not {self.cells[label]:,}" for label in wrong]
            problems.append(
                f"The number of cells is wrong for {counted(len(wrong), 'condition')}: {some(examples, 3)}."
            )
        return problems


def read(folder: Path) -> Bundle:
    """Raises BenchmarkError."""
    if absent := [name for name in (_GENES, _PERTURBATIONS, _MANIFEST) if not (folder / name).is_file()]:
        raise BenchmarkError(f"{folder} has no {some(absent)}. Unzip the Challenge's controls bundle there.")
    contexts, panel_id = _manifest(folder / _MANIFEST)
    with blaming(BenchmarkError):
        genes = read_table((folder / _GENES).resolve(), _GENES, required=["gene_name"]).columns["gene_name"]
        listed = read_table(
            (folder / _PERTURBATIONS).resolve(), _PERTURBATIONS, required=[PERTURBATION], optional=[CONTEXT, "n_cells"]
        )
        names = listed.columns[PERTURBATION]
        numbers = listed.numbers("n_cells").tolist() if "n_cells" in listed.columns else [CELLS] * len(names)
    if repeated := repeats(genes):
        raise BenchmarkError(f"{_GENES} repeats {some_quoted(repeated)}.")
    cells: dict[Label, int] = {
        (context, name): int(number) if 1 <= number < 1 << 31 else 0
        for context in contexts
        for name, number, own in zip(names, numbers, listed.columns.get(CONTEXT, [context] * len(names)), strict=True)
        if own == context and name not in ("", CONTROL)
    }
    if not genes or not cells:
        raise BenchmarkError(f"{_PERTURBATIONS if genes else _GENES} lists nothing.")
    return Bundle(genes, contexts, cells, panel_id)


def _manifest(path: Path) -> tuple[list[str], str | None]:
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError as error:
        raise BenchmarkError(f"{_MANIFEST} is not JSON ({error}).") from error
    contexts = manifest.get("contexts") if isinstance(manifest, dict) else None
    if not contexts or not isinstance(contexts, list) or not all(isinstance(name, str) for name in contexts):
        raise BenchmarkError(f"{_MANIFEST} has no list of contexts.")
    return [name.strip() for name in contexts], manifest.get("panel_id")


def _named(labels: list[Label]) -> str:
    return some([f"{quoted(name)} in {quoted(context)}" for context, name in labels], 3)
