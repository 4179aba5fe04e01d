"""The JSON files of a published Open Problems table."""

import json
import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, ValidationError

from verifiers.benchmark.fields import Frozen, Name
from verifiers.errors import Unreadable
from verifiers.readers.decoding import decode
from verifiers.text import clipped, quoted

MAX_BYTES = 64 << 20

Entry = TypeVar("Entry", bound=Frozen)


def _unless_missing(value: Any) -> Any:
    # R writes "NA" and "NaN", and Python a bare NaN.
    if isinstance(value, bool):
        raise ValueError("A flag is neither a figure nor text.")
    return None if value in ("NA", "NaN", "") or (isinstance(value, float) and math.isnan(value)) else value


Figure = Annotated[Annotated[float, Field(gt=-1e300, lt=1e300)] | None, BeforeValidator(_unless_missing)]
Wording = Annotated[str | None, BeforeValidator(_unless_missing)]


class Metric(Frozen):
    metric_id: Name
    maximize: bool


class Method(Frozen):
    method_id: Name
    is_baseline: bool
    method_name: Wording = None
    method_summary: Wording = None
    code_url: Wording = None


class Dataset(Frozen):
    dataset_id: Name


class Result(Frozen):
    dataset_id: Name
    method_id: Name
    metric_values: dict[str, Figure]
    mean_score: Figure = None


@dataclass(frozen=True)
class PublishedTable:
    metrics: list[Metric]
    methods: list[Method]
    datasets: list[str]
    # By dataset, then method.
    results: dict[tuple[str, str], Result]


def read_table(folder: Path) -> PublishedTable:
    """Raises Unreadable. Without a dataset_info.json, the task's datasets are those that have results."""
    if not folder.is_dir():
        raise Unreadable(f"{folder} is not a folder. Give the one that holds the table's results.json.")
    if not (folder / "results.json").exists() and (folder / "data/results.json").exists():
        folder = folder / "data"
    results = _entries(folder / "results.json", Result)
    metrics, methods = _entries(folder / "metric_info.json", Metric), _entries(folder / "method_info.json", Method)
    datasets = list(dict.fromkeys(result.dataset_id for result in results))
    if (path := folder / "dataset_info.json").exists():
        datasets = [dataset.dataset_id for dataset in _entries(path, Dataset)]
    _require_unique("metric_info.json", (metric.metric_id for metric in metrics))
    _require_unique("method_info.json", (method.method_id for method in methods))
    _require_unique("dataset_info.json", datasets)
    _require_unique("results.json", (f"{result.method_id} on {result.dataset_id}" for result in results))
    if unknown := sorted({result.method_id for result in results} - {method.method_id for method in methods}):
        raise Unreadable(f"results.json has the method {quoted(unknown[0])}, which method_info.json does not list.")
    if not any(method.is_baseline for method in methods):
        raise Unreadable("No method of method_info.json has is_baseline, so the metrics cannot be rescaled.")
    return PublishedTable(metrics, methods, datasets, {(row.dataset_id, row.method_id): row for row in results})


def _entries(path: Path, shape: type[Entry]) -> list[Entry]:
    document = _document(path)
    if not isinstance(document, list) or not all(isinstance(entry, dict) for entry in document):
        raise Unreadable(f"{path.name} must be a list of objects.")
    entries = []
    for number, entry in enumerate(document, 1):
        # A run that failed before it had a dataset leaves such a row.
        if shape is Result and entry.get("dataset_id") in (None, "NA", ""):
            continue
        try:
            entries.append(shape.model_validate(entry))
        except ValidationError as error:
            first = error.errors()[0]
            cause = "is missing" if first["type"] == "missing" else f"cannot be {clipped(json.dumps(first['input']))}"
            raise Unreadable(f"{path.name}, entry {number}: {'.'.join(map(str, first['loc']))} {cause}.") from error
    if not entries:
        raise Unreadable(f"{path.name} has no entry{' with a dataset_id' if document else ''}.")
    return entries


def _document(path: Path) -> Any:
    if not path.is_file():
        raise Unreadable(f"{path.parent} is not an Open Problems table: it has no {path.name}.")
    if path.stat().st_size > MAX_BYTES:
        raise Unreadable(f"{path.name} is larger than the limit of {MAX_BYTES >> 20} MiB.")

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(merged := dict(pairs)) < len(pairs):
            _require_unique(f"An object in {path.name}", (key for key, _ in pairs))
        return merged

    try:
        return json.loads(decode(path.read_bytes(), path.name), object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{path.name} is not valid JSON: {error}.") from error


def _require_unique(place: str, names: Iterable[Hashable]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise Unreadable(f"{place} has {quoted(name)} more than once.")
