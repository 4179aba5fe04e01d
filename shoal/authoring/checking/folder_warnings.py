"""What is worth a second look in a sound benchmark folder, before it is published."""

import os
from pathlib import Path

from shoal.authoring.making.names import stem
from verifiers import kinds, scoring
from verifiers.benchmark.spec import Spec
from verifiers.fitness import hidden_contents
from verifiers.kinds.profiles.settings import ProfileSettings
from verifiers.matching.perturbations import parts
from verifiers.results import criteria
from verifiers.results.check import Check, ControlResult, Controls
from verifiers.results.compare import SMALLEST_GROUP
from verifiers.text import joined, quoted, some_quoted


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
    if not (perfect := spec.verifier.key_as_outputs(spec.job.outputs)):
        return controls.results.get("ground_truth")
    files = {name: folder / perfect[name] if name in perfect else Path(os.devnull) for name in spec.job.outputs}
    check = scoring.score_copies(spec, folder, files, controls).check
    return check if check.quantities else None


def of_scoring(spec: Spec, folder: Path, controls: Controls) -> list[str]:
    """What a folder may have chosen, so as to match a published benchmark, and what its data does not allow."""
    kind = kinds.of(controls.in_force(spec), folder)
    warnings = _of_targets(table, folder) if (table := kind.profile_settings()) else []
    warnings += kind.warnings()
    if spec.adopt_automatically and not controls.sealed:
        warnings.append("adopt_automatically will adopt nothing: it needs a confirmed gain, and no part is sealed.")
    if spec.has_units and controls.results and not any(result.interval for result in controls.results.values()):
        warnings.append(
            f"With fewer than {SMALLEST_GROUP} graded perturbations, scores have no interval, and no route is called "
            "better than another."
        )
    return warnings


def _of_targets(table: ProfileSettings, folder: Path) -> list[str]:
    hidden, genes = hidden_contents(table, folder)
    singles = {one for label in hidden for one in parts(label[-1], table.combinations)}
    aimed_at = set(map(stem, singles.difference(genes) if table.knows_targets else singles)).intersection(genes)
    if table.targets or not aimed_at:
        return []
    return [
        f"Genes that hidden perturbations aim at are scored, so a name alone earns marks: "
        f"{some_quoted(sorted(aimed_at))}. Set verifier.targets, unless you must match published figures."
    ]
