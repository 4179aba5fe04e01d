"""Today's main on the same holdout. Its result is kept, so that it runs once for each commit and seed."""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import cast

from shoal.cli.terminal import note
from shoal.client.shapes import Gain
from shoal.client.workplace import Workplace
from shoal.methods.layout import TOP
from verifiers.benchmark.spec import Spec
from verifiers.results import compare as comparing
from verifiers.results.check import Check, Scored


@dataclass(frozen=True)
class Rival:
    commit: str
    # None if it gave no score.
    check: Check | None
    gain: Gain | None


def compare(
    here: Workplace,
    spec: Spec,
    ours: Scored,
    method: str,
    seed: int,
    measure: Callable[[Workplace, str], Scored | None],
) -> Rival:
    """With the same method on main, or else with main's best."""
    held = [each["name"] for each in here.benchmark.methods()] or [TOP]
    method = method if method in held else held[0]
    checkout = here.checkout
    checkout.git_as(here.benchmark.client.token).fetch("--quiet", "origin", "+refs/heads/main:refs/remotes/origin/main")
    commit = checkout.git().rev_parse("refs/remotes/origin/main")
    facts = (
        commit,
        method,
        seed,
        here.benchmark.details()["verifier"]["digest"],
        version("shoal"),
        spec.model_dump_json(),
    )
    kept = checkout.git_path("shoal-holdouts") / hashlib.sha256(repr(facts).encode()).hexdigest()
    theirs = None
    with suppress(OSError, ValueError):
        theirs = Scored.model_validate_json(kept.read_bytes())
    if theirs is None:
        note(f"Running {f'the method {method} of ' if method else ''}main, at {commit[:7]}, on the same holdout.")
        with tempfile.TemporaryDirectory(prefix="shoal-main-") as folder:
            checkout.git().clone("--quiet", "--shared", "--no-checkout", "--", checkout.root, folder)
            (clone := replace(checkout, root=Path(folder))).git().checkout("--quiet", "--detach", commit)
            # An image may be among the data.
            if not (clone.root / "data").exists():
                clone.ignore("/data")
                (clone.root / "data").symlink_to(checkout.root / "data")
            theirs = measure(replace(here, clone=clone), method)
        if theirs is None or theirs.check.score is None:
            return Rival(commit, None, None)
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(Scored(check=theirs.check, units=theirs.units).model_dump_json())
    gain = comparing.versus(spec, ours.units, theirs.units) if ours.units and theirs.units else None
    return Rival(commit, theirs.check, cast(Gain, gain.model_dump()) if gain else None)
