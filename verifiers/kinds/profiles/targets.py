"""The genes that perturbations aim at. Their names give away how these will change, so they are not scored."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from verifiers.errors import BenchmarkError, blaming
from verifiers.kinds.profiles.settings import ProfileSettings
from verifiers.matching.perturbations import canonical, parts
from verifiers.readers.delimited import read_table
from verifiers.text import counted

COLUMNS = ("perturbation", "gene")
# A correlation needs two.
_FEWEST_GENES = 2


def read_pairs(path: Path, name: str) -> list[tuple[str, str]]:
    """Each perturbation with a gene that it aims at. Raises BenchmarkError."""
    with blaming(BenchmarkError):
        # A folder may link to its own files, which scanning it has checked.
        text = read_table(path.resolve(), name, required=COLUMNS)
    return [pair for pair in zip(*(text.columns[column] for column in COLUMNS), strict=True) if all(pair)]


def by_perturbation(table: ProfileSettings, folder: Path) -> dict[str, list[str]]:
    """The genes that the table lists for each perturbation, under its `canonical` name. Empty without a table."""
    listed: dict[str, list[str]] = {}
    for name, gene in read_pairs(folder / table.targets, table.targets) if table.targets else ():
        listed.setdefault(canonical(name, table.combinations), []).append(gene)
    return listed


def unscored_genes(all_genes: Sequence[str], scored: Sequence[str], available: Sequence[str]) -> list[str]:
    """The key's targets that a training file has exactly once. The linear baseline describes perturbations by them."""
    left_out, counts = set(all_genes) - set(scored), Counter(available)
    return [gene for gene in all_genes if gene in left_out and counts[gene] == 1]


def scored_genes(table: ProfileSettings, folder: Path, perturbations: Iterable[str], genes: Sequence[str]) -> list[int]:
    """The places of the `genes` that none of the key's `perturbations` aims at.

    A target is left out of every condition, not only of its own: in a rank, being wrong there would mark a
    prediction as another condition's.
    """
    if not table.targets:
        return list(range(len(genes)))
    mark, pairs = table.combinations, read_pairs(folder / table.targets, table.targets)
    if {gene for _, gene in pairs}.isdisjoint(genes):
        raise BenchmarkError(f"{table.targets} names no gene of {table.truth}. Spell the genes as that file does.")
    names = {name for label in set(perturbations) for name in (canonical(label, mark), *parts(label, mark))}
    aimed_at = {gene for name, gene in pairs if canonical(name, mark) in names}
    places = [place for place, gene in enumerate(genes) if gene not in aimed_at]
    if len(places) < _FEWEST_GENES:
        raise BenchmarkError(
            f"Without the targets of the hidden perturbations, there would be {counted(len(places), 'gene')} to score. "
            "Keep more genes, or hide fewer perturbations."
        )
    return places


def places_by_perturbation(
    table: ProfileSettings, folder: Path, perturbations: Iterable[str], genes: Sequence[str]
) -> dict[str, list[int]]:
    """Of each one's targets among `genes`: those that the table lists, or else the genes that it is named after."""
    mark, listed = table.combinations, by_perturbation(table, folder)
    places = {gene: place for place, gene in enumerate(genes)}
    if table.targets and places.keys().isdisjoint(gene for aimed_at in listed.values() for gene in aimed_at):
        raise BenchmarkError(f"{table.targets} names no gene of {table.truth}. Spell the genes as that file does.")
    found = {}
    for name in sorted(perturbations):
        of_parts = [gene for single in parts(name, mark) for gene in listed.get(single, [single])]
        aimed_at = [*listed.get(canonical(name, mark), [name]), *of_parts]
        found[name] = sorted({places[gene] for gene in aimed_at if gene in places})
    return found
