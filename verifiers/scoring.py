"""The two things that a verifier does, for every kind."""

import hashlib
import shutil
import tempfile
import traceback
from collections.abc import Mapping
from pathlib import Path

from verifiers import kinds
from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError, InvalidOutputs
from verifiers.readers.outputs import find_outputs
from verifiers.results.check import Check, Controls, Scored

__all__ = ["find_outputs", "measure_controls", "score", "score_copies"]


def measure_controls(spec: Spec, folder: Path) -> Controls:
    """Check the benchmark's own data and score its controls. Raises BenchmarkError."""
    controls = kinds.of(spec, folder).measure_controls()
    if spec.sealed:
        sealed = kinds.of(spec.of_sealed_part(), folder).measure_controls()
        return controls.model_copy(update={"sealed": sealed.public()})
    return controls


def score(spec: Spec, folder: Path, outputs: Path, scratch: Path, controls: Controls) -> Scored:
    """Check the files of job.outputs in `outputs`. Every failure comes back as an invalid check or an error."""
    try:
        find_outputs(outputs, spec.job.outputs, spec.read_by_content)
        scored = kinds.of(spec, folder).score(outputs, scratch, controls)
        if not spec.sealed:
            return scored
        sealed = kinds.of(spec.of_sealed_part(), folder).score(outputs, scratch, controls.sealed or Controls())
        both = f"sha256:{hashlib.sha256((scored.fingerprint + sealed.fingerprint).encode()).hexdigest()}"
        return scored.model_copy(update={"sealed": sealed.check, "fingerprint": both})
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
