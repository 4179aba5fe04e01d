"""The two things that a verifier does, for every kind."""

import shutil
import tempfile
import traceback
from collections.abc import Mapping
from pathlib import Path

from verifiers import kinds
from verifiers.benchmark.sealing import CannotSeal
from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError, InvalidOutputs
from verifiers.readers.outputs import find_outputs, seed_folder
from verifiers.results.check import Check, Controls, Scored

__all__ = ["find_outputs", "measure_controls", "score", "score_copies"]

_TOO_LITTLE_LEFT = "Sealing a part would leave out a group that the benchmark needs."


def measure_controls(spec: Spec, folder: Path, *, for_verdicts: bool = False) -> Controls:
    """Check the benchmark's own data and score its controls, or those that verdicts need. Raises BenchmarkError."""
    reason = _why_unsealed(spec)
    if spec.sealed:
        try:
            return kinds.of(spec, folder, for_verdicts=for_verdicts).measure_parts()
        except BenchmarkError as error:
            if (whole := spec.on_the_whole_key()).sealed:
                raise
            # A fault of the folder itself is raised again below.
            spec, reason = whole, str(error) if isinstance(error, CannotSeal) else _TOO_LITTLE_LEFT
    controls = kinds.of(spec, folder, for_verdicts=for_verdicts).measure_controls()
    return controls.model_copy(update={"unsealed_because": reason, "open_units": 0})


def _why_unsealed(spec: Spec) -> str:
    if spec.verifier.sealed is None:
        return "This version was published before sealing was the default."
    if spec.public_key:
        return "The answer key is public."
    return spec.verifier.cannot_seal() or "The benchmark sets sealed = false."


def score(
    spec: Spec,
    folder: Path,
    outputs: Path,
    scratch: Path,
    controls: Controls,
    *,
    seeds: int = 1,
    prepared: Path | None = None,
) -> Scored:
    """Check the files of job.outputs in `outputs`. Every failure comes back as an invalid check or an error.

    With several `seeds`, each run's files are in its `seed_folder`. `prepared` is what the kind's `prepare` wrote.
    """
    if seeds == 1:
        return _score_run(spec, folder, outputs, scratch, controls, prepared)
    from verifiers.results.seeds import combined  # It needs numpy, which a script verifier can do without.

    runs = []
    for number in range(seeds):
        own = seed_folder(number, seeds)
        runs.append(run := _score_run(spec, folder, outputs / own, scratch / own, controls, prepared))
        if run.check.verdict in ("invalid", "error"):
            problems = [f"In run {number + 1} of {seeds}: {problem}" for problem in run.check.problems]
            return Scored(
                check=run.check.model_copy(update={"problems": problems, "seeds": seeds}), private=run.private
            )
    return combined(spec, runs, controls)


def _score_run(
    spec: Spec, folder: Path, outputs: Path, scratch: Path, controls: Controls, prepared: Path | None
) -> Scored:
    try:
        find_outputs(outputs, spec.job.outputs, spec.read_by_content)
        kind = kinds.of(controls.in_force(spec), folder, prepared=prepared)
        return (kind.score_parts if kind.spec.sealed else kind.score)(outputs, scratch, controls)
    except InvalidOutputs as invalid:
        return Scored(check=Check.invalid(invalid.problems))
    # The text of any other exception may quote the key.
    except BenchmarkError as error:
        sentence, private = "The benchmark's own files could not be used.", str(error)
    except MemoryError:
        sentence, private = "The verifier ran out of memory.", traceback.format_exc()
    except Exception:
        sentence, private = "The verifier failed unexpectedly.", traceback.format_exc()
    check = Check.error(f"{sentence} Maintainers can see the details.")
    return Scored(check=check, private=private.encode(errors="replace").decode())


def score_copies(spec: Spec, folder: Path, files: Mapping[str, Path], controls: Controls) -> Scored:
    """The same for `files`, by their names as outputs. As on a server, the verifier sees nothing beside them."""
    with tempfile.TemporaryDirectory(prefix="shoal-outputs-") as work:
        outputs = Path(work) / "outputs"
        for name, path in files.items():
            (outputs / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, outputs / name)
        return score(spec, folder, outputs, Path(work) / "scratch", controls)
