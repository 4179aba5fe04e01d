"""Running a benchmark folder's arms, and deciding what their results allow."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from shoal.authoring import dry_runs
from shoal.authoring.calibration import deciding, measuring
from shoal.authoring.calibration.report import Calibration, Finding, Interval, Target, fingerprint
from shoal.runner.backends.local import Local
from verifiers import scoring
from verifiers.benchmark.folder import Entry, check_entries, scan
from verifiers.benchmark.gates import Arm
from verifiers.benchmark.spec import Spec, load
from verifiers.errors import BenchmarkError
from verifiers.results.check import Controls, Scored
from verifiers.text import joined, quoted

_LAST_WORDS = 15
_RUNS_WITHOUT_UNITS = 5


def calibrate(folder: Path, tell: Callable[[str], None] = lambda sentence: None) -> Calibration:
    """Leaves `folder` as it is. Raises BenchmarkError, also for an arm that fails."""
    spec, entries = load(folder), scan(folder)
    if not check_entries(spec, entries):
        raise BenchmarkError(f"It is awaiting data. Run: shoal benchmark prepare {shlex.quote(str(folder))}")
    targets = deciding.targets_of(spec)
    code = {arm.name: _code(arm, spec, folder, entries) for arm in spec.arms}
    controls = scoring.measure_controls(spec, folder)
    bench = _Bench(controls.in_force(spec), folder, entries, controls, targets, Local.of_user(folder))
    measured = {}
    for arm in spec.arms:
        tell(f"Running {quoted(arm.name)}.")
        runs = [bench.run(arm, code[arm.name], seed) for seed in range(arm.runs or _default_runs(spec))]
        measured[arm.name] = [measuring.of_runs(each) for each in zip(*runs, strict=True)]
    findings = [
        Finding(target=target, arms={name: each[at] for name, each in measured.items()}, chance=chance)
        for at, (target, chance) in enumerate(zip(targets, bench.chance or [], strict=True))
    ]
    decided = deciding.decide(spec.arms, spec.criteria, findings)
    about = {"method": measuring.method(spec), "warnings": _warnings(bench, findings)}
    return decided.model_copy(update=about | {"measured_on": fingerprint(spec, entries)})


def _default_runs(spec: Spec) -> int:
    return 1 if spec.verifier.resampled_units() else _RUNS_WITHOUT_UNITS


def _code(arm: Arm, spec: Spec, folder: Path, entries: list[Entry]) -> dict[str, Path]:
    code = dry_runs.files_under(arm.code, folder, entries)
    keys = {entry.digest for entry in entries if entry.path in spec.verifier.key_files()}
    for entry in entries:
        if entry.digest in keys and entry.path.startswith(f"{arm.code}/"):
            raise BenchmarkError(f"{entry.path} is an answer key, which {quoted(arm.name)} would see. Move it.")
    return code


@dataclass
class _Bench:
    spec: Spec
    folder: Path
    entries: list[Entry]
    controls: Controls
    targets: list[Target]
    backend: Local
    chance: list[Interval | None] | None = None
    has_own_verdict: bool = False
    # The working arms that pass on the open part, under today's bounds, and not on the sealed one.
    refused: dict[str, None] = field(default_factory=dict)

    def run(self, arm: Arm, code: dict[str, Path], seed: int) -> list[Interval]:
        failed = f"The arm {quoted(arm.name)} cannot be measured."
        with dry_runs.dry_run(
            spec=self.spec,
            folder=self.folder,
            entries=self.entries,
            controls=self.controls,
            code=code,
            backend=self.backend,
            command=arm.run,
            seed=seed,
        ) as ran:
            if ran.scored is None:
                empty = "" if code else f" It runs among the files of {arm.code}/, and there are none."
                raise BenchmarkError("\n".join([f"{failed} {ran.problem}{empty}", *_last_words(ran.log)]))
            if (check := ran.scored.check).verdict in ("invalid", "error"):
                opening = f"{failed} Its verdict is {check.verdict}."
                raise BenchmarkError("\n".join([opening, *check.problems, *_last_words(ran.scored.private)]))
            try:
                return self._measure(arm, ran.outputs, ran.scored)
            except BenchmarkError as error:
                raise BenchmarkError(f"{failed} {error}") from error

    def _measure(self, arm: Arm, outputs: Path, scored: Scored) -> list[Interval]:
        found = measuring.of_answer(self.spec, self.folder, outputs, scored, self.targets)
        if self.chance is None and not arm.skips:
            self.chance = measuring.of_chance(self.spec, self.folder, outputs, scored, self.controls, self.targets)
        is_refused = scored.check.pass_confirmed is False
        self.has_own_verdict |= len(scored.check.criteria) - is_refused > len(self.spec.criteria)
        if is_refused and not arm.skips:
            self.refused[arm.name] = None
        return found


def _last_words(log: str) -> list[str]:
    return log.splitlines()[-_LAST_WORDS:]


def _warnings(bench: _Bench, findings: list[Finding]) -> list[str]:
    warnings = (
        [] if bench.backend.sandbox.isolates else ["No sandbox works here, so nothing kept the arms from the key."]
    )
    if unmeasured := [each.target.label for each in findings if not each.chance and each.target.part == "endpoint"]:
        warnings.append(f"Chance could not be measured for {joined(unmeasured)}. Add an arm that guesses.")
    if not bench.spec.verifier.resampled_units():
        still = [arm for arm in findings[0].arms if all(f.arms[arm].low == f.arms[arm].high for f in findings)]
        if still:
            warnings.append(
                f"Every run gave the same figures for {joined([quoted(name) for name in still])}, so a gap says "
                "nothing of sampling noise. Let each arm resample its data by $SHOAL_SEED."
            )
    if bench.refused:
        names = joined([quoted(name) for name in bench.refused])
        warnings.append(f"Under the bounds that benchmark.toml had, the sealed part refuses the pass of {names}.")
    if bench.has_own_verdict:
        warnings.append("The scorer gives a verdict of its own. A route must pass that as well as any frozen bound.")
    return warnings
