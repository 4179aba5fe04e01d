"""What makes two jobs the same job, and two verifiers the same verifier."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from verifiers.benchmark.folder import Entry
from verifiers.benchmark.spec import Spec


def job_digest(spec: Spec, entries: Sequence[Entry]) -> str:
    """Covers the public data and [job]."""
    return _digest({"data": _files(entries, "data/"), "job": _keys(spec.job)})


def verifier_digest(spec: Spec, entries: Sequence[Entry]) -> str:
    """Covers everything that a verdict depends on, and no wording."""
    return _digest(
        {
            "job": job_digest(spec, entries),
            "evaluator": _files(entries, "evaluator/"),
            "verifier": _keys(spec.verifier),
            "criteria": _criteria(spec),
            "revision": spec.verifier.revision,
        }
    )


def changes(old_spec: Spec, old_entries: Sequence[Entry], new_spec: Spec, new_entries: Sequence[Entry]) -> list[str]:
    """Why the verifier's digest differs, in phrases that anyone may read."""
    old, new = _parts(old_spec, old_entries), _parts(new_spec, new_entries)
    return [phrase for phrase in new if old[phrase] != new[phrase]]


def _parts(spec: Spec, entries: Sequence[Entry]) -> dict[str, Any]:
    return {
        "answer key or scorer": _files(entries, "evaluator/"),
        "verifier settings": _keys(spec.verifier),
        "criteria": _criteria(spec),
        "public data": _files(entries, "data/"),
        "job": _keys(spec.job),
    }


def _keys(table: BaseModel, *without: str) -> dict[str, Any]:
    # Leaving defaults out keeps a digest the same when they are spelled out, and when a release adds an optional key.
    return table.model_dump(mode="json", exclude_defaults=True, exclude=set(without))


def _criteria(spec: Spec) -> list[Any]:
    return [
        [_keys(criterion, "name", "where", "part", "chance"), sorted(criterion.groups())] for criterion in spec.criteria
    ]


def _files(entries: Sequence[Entry], folder: str) -> list[tuple[str, str, bool]]:
    return sorted((entry.path, entry.digest, entry.executable) for entry in entries if entry.path.startswith(folder))


def _digest(document: Any) -> str:
    canonical = json.dumps(document, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"
