"""Writing a Harbor task. The agent's image gets the public data; all else is in the verifier's, built from tests/."""

import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import tomlkit

import verifiers
from shoal.authoring.new_folder import new_folder, place
from verifiers import scoring
from verifiers.benchmark.digests import verifier_digest
from verifiers.benchmark.folder import check_entries, scan
from verifiers.benchmark.spec import Spec, load
from verifiers.errors import BenchmarkError, blaming
from verifiers.readers.decoding import decode
from verifiers.readers.outputs import stand_ins
from verifiers.text import joined

_FOR_SCIENCE = ("numpy", "scipy", "pandas", "pyarrow", "anndata", "scikit-learn")
_ZSTANDARD = ("backports.zstd",) if sys.version_info < (3, 14) else ()
_PACKAGES = (*_FOR_SCIENCE, "h5py", "hdf5plugin", "pydantic", "chardet", *_ZSTANDARD)
# For starting Python and scoring the controls, beside the scorer's own limit.
_GRACE_SECONDS = 120
# What a server gives a verifier by default.
_VERIFIER_MEMORY_MB = 8192

_IMAGE = """\
FROM python:{python}-slim
RUN pip install --no-cache-dir {packages}
WORKDIR /app
"""
_FOR_THE_AGENT = "ENV SHOAL_APP=/app SHOAL_DATA=/app SHOAL_OUTPUT=/app\nCOPY data/ /app/\n"
# Harbor uploads no tests to a separate verifier.
_FOR_THE_VERIFIER = "COPY . /tests/\n"

_TEST = """\
#!/bin/bash
# The reward is 1 for "passed", and 0 for "failed" or "invalid". check.json has the verdict and its reasons.
# An error or a crash leaves no reward, which Harbor records as a fault of the trial.
set -eu
tests="$(cd "$(dirname "$0")" && pwd)"
logs=/logs/verifier
mkdir -p "$logs"
# The agent's container mounts this folder too.
rm -rf "$logs/reward.json" "$logs/reward.txt" "$logs/check.json"
# -I keeps the agent's files in the working directory from being imported.
exec python -I -B "$tests/grade.py" "$tests/benchmark" /app "$logs"
"""

_GRADE = """\
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "library"))

from verifiers.process.harbor import main

sys.exit(main())
"""


def export(folder: Path, target: Path) -> Spec:
    """Raises BenchmarkError, and then nothing is written."""
    spec, entries = load(folder), scan(folder)
    if not check_entries(spec, entries):
        raise BenchmarkError(f"The benchmark is awaiting data. Run: shoal benchmark prepare {folder}")
    if any(target.resolve().is_relative_to((folder / top).resolve()) for top in ("data", "evaluator", "starter")):
        raise BenchmarkError(f"{target} would be a part of the benchmark. Name another folder with --to.")
    scoring.measure_controls(spec, folder)
    with new_folder(target) as draft:
        (draft / "environment/data").mkdir(parents=True)
        (draft / "tests/benchmark/data").mkdir(parents=True)
        for path in (entry.path for entry in entries):
            top, _, name = path.partition("/")
            # A sample under an output's name would pass for the agent's answer.
            if top == "data" and name not in spec.job.outputs:
                place(folder / path, draft / "environment" / path, share=True)
            if _verifier_needs(spec, path):
                place(folder / path, draft / "tests/benchmark" / path, share=top == "data")
        library, litter = Path(verifiers.__file__).parent, shutil.ignore_patterns("__pycache__")
        shutil.copytree(library, draft / "tests/library/verifiers", ignore=litter)
        (draft / "instruction.md").write_bytes(_instruction(spec, (folder / "README.md").read_bytes()))
        texts = {
            "task.toml": _settings(spec, verifier_digest(spec, entries)),
            "environment/Dockerfile": _image() + _FOR_THE_AGENT,
            "tests/Dockerfile": _image() + _FOR_THE_VERIFIER,
            "tests/test.sh": _TEST,
            "tests/grade.py": _GRADE,
        }
        for name, text in texts.items():
            (draft / name).write_text(text, encoding="utf-8")
        (draft / "tests/test.sh").chmod(0o755)
    return spec


def _verifier_needs(spec: Spec, path: str) -> bool:
    """Only the outputs come from the agent's /app, so it has data of its own. A scorer may read any of it."""
    if path.startswith("data/"):
        return spec.verifier.runs_scorer or path in spec.verifier.input_files()
    return path == "benchmark.toml" or path.startswith("evaluator/")


def _instruction(spec: Spec, statement: bytes) -> bytes:
    with blaming(BenchmarkError):
        text = decode(statement, "README.md", unicode_only=True)
    if spec.job.app:
        return text.encode() if b"\0" in statement else statement
    outputs = joined([f"`/app/{name}`" for name in spec.job.outputs])
    where = f"The data is in `/app`, which is also `$SHOAL_DATA` and `$SHOAL_OUTPUT`. Leave your answer as {outputs}."
    return f"{text.rstrip()}\n\n## In this environment\n\n{where} There is nothing to push.\n".encode()


def _image() -> str:
    packages = " ".join(f"{name}=={version(name)}" for name in _PACKAGES)
    return _IMAGE.format(python=f"{sys.version_info.major}.{sys.version_info.minor}", packages=packages)


def _settings(spec: Spec, digest: str) -> str:
    about = {key: value for key in ("title", "credit", "source", "licence", "notices") if (value := getattr(spec, key))}
    outputs = [*spec.job.outputs, *(other for name in spec.read_by_content for other in stand_ins(name))]
    # The key, or the data that it was cut from, may be public somewhere. Harbor returns to the environment's own
    # setting before it collects the outputs, when a process of the agent's may still run, so that is closed too.
    offline = {"network_mode": "no-network"}
    environment = {**offline, "build_timeout_sec": 1800.0}
    # A scorer runs once for each part.
    runs = 2 if spec.sealed and spec.verifier.runs_scorer else 1
    return tomlkit.dumps(
        {
            "schema_version": "1.4",
            "artifacts": [f"/app/{name}" for name in dict.fromkeys(outputs)],
            "task": {"name": f"shoal/{spec.slug}", "description": spec.summary},
            "metadata": {**about, "simulated": spec.simulated, "verifier": digest},
            "agent": {**offline, "timeout_sec": max(3600.0, float(spec.job.ceilings()["timeout_s"]))},
            "verifier": {
                "timeout_sec": float(runs * spec.verifier.timeout_s + _GRACE_SECONDS),
                "environment_mode": "separate",
                "environment": {**environment, "memory_mb": _VERIFIER_MEMORY_MB},
            },
            "environment": {**environment, "memory_mb": spec.job.memory_mb},
        }
    )
