"""What the release of mmp-bench states about its twelve tasks."""

from collections.abc import Mapping
from dataclasses import dataclass, field

CREDIT = "Imported from a task in the layout of mmp-bench (Jerrychen229/PhenoBench)."

_FOLDERS = "--workspace {data} --submission {submission} --output {result}"
_OPEN = "CC0 or a CC-BY licence"
_GALLERY = "the Cell Painting Gallery and LINCS L1000"


@dataclass(frozen=True)
class Known:
    """`output` is the scorer's argument. The release names no file for the scorers that take a folder."""

    source: str
    licence: str
    semi_synthetic: bool
    output: str = ""
    scorer: str = "score.py"
    arguments: str = "{answer}"
    env: Mapping[str, str] = field(default_factory=dict)


def _takes_folders(source: str, licence: str, semi_synthetic: bool) -> Known:
    return Known(source, licence, semi_synthetic, scorer="score_submission.py", arguments=_FOLDERS)


TASKS = {
    "rohban17-gene-pairs": Known(f"Rohban 2017, from {_GALLERY}", _OPEN, False, "discoveries.csv"),
    "rohban22-mapk14": _takes_folders(f"Rohban 2022, from {_GALLERY}", _OPEN, True),
    "lazar24-proxbias": Known(
        "Lazar 2024, from cpg0016 in the Cell Painting Gallery",
        "CC0",
        True,
        arguments="",
        env={"VERIFIER_TESTS": "{evaluator}", "VERIFIER_APP": "{submission}"},
    ),
    "tegtmeyer25-22q11": Known("Tegtmeyer 2025, the authors' deposit", "MIT", True, "effect.csv", "EP/score.py"),
    "caicedo22-variant-impact": Known(
        "Caicedo 2022, the authors' deposit", _OPEN, True, "variant_calls.csv", "EP/score.py"
    ),
    "glunk23-genotype": Known(
        "Glunk 2023, the authors' GitHub repository",
        "Unclear: the repository has no licence file. Check its terms before you reuse the data.",
        True,
        "genotype_effects.csv",
    ),
    "lacoste24-mislocalisation": Known(
        "Lacoste, Haghighi 2024, the authors' deposit",
        "MIT",
        True,
        "predictions.csv",
        env={"PLANTED_TRUTH": "{evaluator}/planted_truth.csv"},
    ),
    "way22-two-assay": Known("Way 2022, the authors' deposit", "MIT", False, "consensus_morphology.parquet"),
    "way21-cell-health": Known("Way 2021, the authors' deposit", "MIT", True, "crispr_predictions.csv"),
    "kelley23-bortezomib": Known("Kelley 2023, the authors' deposit", "MIT", True, "clone_predictions.csv"),
    "rxrx1-cpg0016": _takes_folders(
        "RxRx1 from Recursion (siRNA), and cpg0016 in the Cell Painting Gallery (CRISPR)",
        "RxRx1: for non-commercial research only. cpg0016: CC0.",
        False,
    ),
    "j1mm-crossmodal": _takes_folders(
        "CPJUMP1 (morphology) and LINCS L1000 (expression)",
        "Morphology: CC0. Expression: released for research use, but its licence is unconfirmed.",
        False,
    ),
}
