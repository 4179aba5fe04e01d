"""Writing a new benchmark folder. It appears whole and sound, or not at all."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

import pandas as pd

from shoal.authoring.making import baseline_methods, splitting
from shoal.authoring.making.choices import TASKS, Choices
from shoal.authoring.making.dataset import Dataset, build
from shoal.authoring.new_folder import new_folder
from verifiers import auditing, scoring
from verifiers.benchmark import spec
from verifiers.errors import BenchmarkError
from verifiers.matching.perturbations import parts
from verifiers.metrics.quantities import QUANTITIES, SEE_THROUGH
from verifiers.results.check import Controls
from verifiers.text import joined

_TEMPLATES = Path(__file__).parent / "templates"
_TARGETS = "data/targets.csv"
_SEES_THROUGH = "specific_pearson"
_PLAIN_RANKING = "That is the score. To pass, beat every simple baseline."


@dataclass(frozen=True)
class Made:
    slug: str
    kind: str
    counts: dict[str, int]
    choices: list[str]


def make(source: Path, folder: Path, choices: Choices) -> Made:
    """Raises Undecided for a choice that the file leaves open, and BenchmarkError."""
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise BenchmarkError(f"{folder} already exists, and is never overwritten. Name a new folder.")
    folder = folder.resolve()
    slug = choices.slug or re.sub(r"[^a-z0-9]+", "-", folder.name.lower()).strip("-")[:64] or "benchmark"
    data = build(source, choices)
    counts, title = _counts(data), choices.title or folder.name
    with new_folder(folder) as draft:
        _write(draft, _texts(data, slug, title, counts, Controls()))
        parsed = spec.load(draft)
        (draft / "data").mkdir()
        (draft / "evaluator").mkdir()
        data.train.write_h5ad(draft / "data/train.h5ad")
        data.truth.write_h5ad(draft / "evaluator/test.h5ad")
        for name, file in data.ceiling.files.items():
            file.write_h5ad(draft / name)
        data.rows.to_csv(draft / "data/rows.csv", index=False)
        if len(data.targets):
            data.targets.to_csv(draft / _TARGETS, index=False)
        # What is sealed is known only once the key is measured. The statement and the score follow from it.
        controls = scoring.measure_controls(parsed, draft)
        data.maker.require_a_scale(controls, counts)
        _write(draft, _texts(data, slug, title, counts, controls))
        if note := _why_another_score(data, draft, controls):
            data.notes.append(note)
            _write(draft, _texts(data, slug, title, counts, controls, is_won=True))
    return Made(slug, data.maker.kind.value, counts, data.notes)


def _why_another_score(data: Dataset, folder: Path, controls: Controls) -> str:
    """Empty unless the folder is ranked by its kind's `measure`, and an entry of the audit beats the bar in that."""
    if not (data.maker.ranks_by_measure and _has_peers(data, controls)):
        return ""
    if not (winners := [each for each in auditing.audit(spec.load(folder), folder, controls).entries if each.beats]):
        return ""
    return (
        f"The score is {_SEES_THROUGH}, because on this screen {data.maker.measure} can be won with no biology: by "
        f"{joined([f'“{each.title}”' for each in winners])}."
    )


def _write(folder: Path, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def _public_conditions(data: Dataset) -> set[splitting.Condition]:
    labels = data.train.obs[[*data.covariates, data.perturbation]].itertuples(index=False, name=None)
    return {label for label in labels if label[-1] != data.control}


def _counts(data: Dataset) -> dict[str, int]:
    return {
        "genes": data.train.n_vars,
        "public_rows": data.train.n_obs,
        "public_conditions": len(_public_conditions(data)),
        "hidden_rows": data.truth.n_obs,
        "hidden_conditions": len(data.rows),
    }


def _texts(
    data: Dataset, slug: str, title: str, counts: dict[str, int], controls: Controls, *, is_won: bool = False
) -> dict[str, str]:
    """`is_won` says that the kind's `measure` can be won with no biology."""
    labels = [*data.covariates, data.perturbation]
    test = data.rows[labels].itertuples(index=False, name=None)
    tasks = splitting.tasks_of(_public_conditions(data), test, data.separator)
    maker = data.maker
    summary = f"Predict {maker.predicts} {joined([TASKS[task] for task, _ in tasks.most_common()])}."
    combined = any(len(parts(name, data.separator)) > 1 for name in data.rows[data.perturbation])
    apart = _has_peers(data, controls)
    quantities = maker.quantities(signed=data.signed)
    score = _SEES_THROUGH if apart and (is_won or not maker.ranks_by_measure) else maker.measure
    settings = {
        "slug": slug,
        "title": title,
        "summary": summary,
        "perturbation": data.perturbation,
        "covariates": data.covariates,
        "control": data.control,
        "combinations": data.separator if combined or maker.always_combines else "",
        "layer": maker.layer or "X",
        "quantities": [name for name in quantities if apart or ("rank" not in name and name not in SEE_THROUGH)],
        "score": score,
        "better": QUANTITIES[score].better if score in QUANTITIES else "higher",
    }
    toml = {name: _toml(value) for name, value in settings.items()}
    toml["context"] = "".join(f"context = {_toml(name)}\n" for name in data.covariates)
    toml["memory_mb"] = str(max(4096, 4 * _megabytes(data)))
    toml["regimes"] = f"[{', '.join(_regimes(data, combined=combined))}]"
    toml["targets"] = _fill("targets.toml", {"path": _toml(_TARGETS)}) if len(data.targets) else ""
    toml["rank"] = _fill("rank.toml", {}) if apart else ""
    toml["discrimination"] = _fill("discrimination.toml", {}) if apart else ""
    toml["also"] = f"quantities = {_toml([score])}\n" if is_won else ""
    toml["ceiling"] = _ceiling(data)
    prose = {
        "title": _markdown(title),
        "summary": summary,
        "labels": f"the column{'s' * (len(labels) > 1)} {joined([_markdown(name) for name in labels])}",
        "control": _markdown(data.control),
        "apart": " and tell the perturbations apart" if apart else "",
        "ranking": _fill("rank.md", {"measure": f"`{maker.measure}`"}) if apart else _PLAIN_RANKING,
        "scored": _fill("see_through.md", {}).strip() if is_won else "That is the score.",
        "sealing": _sealing(controls),
        "choices": "\n".join(f"- {_markdown(note)}" for note in data.notes),
        **{name: f"{count:,}" for name, count in counts.items()},
    }
    prose["task"] = _fill(f"{maker.kind}.md", prose).strip()
    literals = {name: repr(value) for name, value in settings.items()}
    baselines = baseline_methods.files(maker.kind.value, literals, controls)
    return {
        **{f"starter/{path}": text for path, text in baselines.items()},
        "benchmark.toml": _fill("head.toml", toml) + _fill(f"{maker.kind}.toml", toml),
        "README.md": _fill("statement.md", prose),
        "starter/run.py": _fill(f"{maker.kind}.py.in", literals),
        "starter/README.md": _fill("starter.md", prose),
        "starter/.gitignore": "/data/\n/output/\n__pycache__/\n.venv/\n",
    }


def _ceiling(data: Dataset) -> str:
    lines = "".join(f"{key} = {_toml(value)}\n" for key, value in data.ceiling.keys.items())
    return lines and f"# The ceiling scores one half of the key against the other, and this gives the halves.\n{lines}"


def _regimes(data: Dataset, *, combined: bool) -> list[str]:
    """Those that the data allow, as TOML."""
    columns = [f"{{ column = {_toml(name)} }}" for name in data.covariates if data.rows[name].nunique() == 2][:4]
    if data.maker.keeps_controls:
        labels = [*data.covariates, data.perturbation]
        present = {label for each in (data.train, data.truth) for label in map(tuple, each.obs[labels].to_numpy())}
        if any((*label[:-1], data.control) not in present for label in data.rows[labels].to_numpy()):
            return columns
    derived = ["additivity_violation", "effect_size"] if combined else ["effect_size"]
    return [*(f'{{ derive = "{name}" }}' for name in derived), *columns]


def _has_peers(data: Dataset, controls: Controls) -> bool:
    """Whether some group has two open conditions, which a score can ask a prediction to tell apart."""
    rows = data.rows
    if controls.sealed:
        graded = next(iter(controls.units.values()))
        rows = pd.DataFrame({**graded.groups, data.perturbation: graded.perturbations})
    groups = len(rows[data.covariates].drop_duplicates()) if data.covariates else 1
    return len(rows) > groups


def _sealing(controls: Controls) -> str:
    if not controls.sealed:
        return _fill("unsealed.md", {"because": controls.unsealed_because}).strip()
    counts = {"sealed": controls.sealed_units, "all": controls.sealed_units + controls.open_units}
    return _fill("sealed.md", {name: f"{count:,}" for name, count in counts.items()}).strip()


def _megabytes(data: Dataset) -> int:
    matrix = data.train.layers[data.maker.layer] if data.maker.layer else data.train.X
    # A sparse matrix's size is the number of values that it stores, each with an index.
    return int(matrix.size) * 12 >> 20


def _fill(template: str, values: dict[str, str]) -> str:
    return Template((_TEMPLATES / template).read_text(encoding="utf-8")).substitute(values)


def _toml(value: str | Sequence[str]) -> str:
    # JSON's strings are TOML's, but for DEL and for escaped surrogate pairs.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>$&~#|]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
