"""`python -m verifiers.process.answering [KIND]`: it answers one request and exits.

So no process ever sees the outputs of two routes. A server forks it from a parent that has only called `get_ready`.
"""

import gc
import os
import sys
import tempfile
import traceback
from pathlib import Path

from pydantic import ValidationError

from verifiers import kinds, scoring
from verifiers.benchmark.registry import KINDS
from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError
from verifiers.process.protocol import Reply, Request
from verifiers.results.check import Check, ControlResult, Controls, CriterionResult, Interval, Scored, Units


def answer(request: Request) -> Reply:
    try:
        if request.action == "controls":
            return Reply(controls=scoring.measure_controls(request.spec, request.folder))
        if request.action == "audit":
            return _audit(request.spec, request.folder, request.controls or Controls())
        if request.action == "prepare" and request.prepared:
            kinds.of(request.spec, request.folder).prepare(request.prepared)
            return Reply()
        if request.outputs is None or request.scratch is None:
            return Reply(problem="A request to score must name the outputs and a scratch folder.")
        controls = request.controls or Controls()
        return Reply(
            scored=scoring.score(
                request.spec,
                request.folder,
                request.outputs,
                request.scratch,
                controls,
                seeds=request.seeds,
                prepared=request.prepared,
            )
        )
    except BenchmarkError as error:
        problem = str(error)
    except Exception:
        problem = traceback.format_exc()
    return Reply(problem=problem.encode(errors="replace").decode())


def _audit(spec: Spec, folder: Path, controls: Controls) -> Reply:
    from verifiers import auditing, fitness  # They need numpy, which a script verifier can do without.

    unfit, paths = "", sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    try:
        fitness.require_fit(spec, folder, paths, controls)
    except BenchmarkError as error:
        unfit = str(error).encode(errors="replace").decode()
    return Reply(audit=auditing.audit(spec, folder, controls), unfit=unfit)


def get_ready(kind: str | None = None) -> None:
    # Collecting cycles costs time, and this process ends before they could matter.
    gc.disable()
    # pydantic would read the metadata of every installed package in search of them.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    if kind:
        if kind not in KINDS:
            raise LookupError(f"There is no verifier kind {kind!r}. The kinds are: {', '.join(KINDS)}.")
        # The metrics use no BLAS, whose threads spin on every core when numpy is imported. A scorer's may use it.
        if not KINDS[kind].runs_scorer:
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        kinds.load(kind)
    for model in (CriterionResult, Interval, Check, Units, Scored, ControlResult, Controls, Request, Reply):
        model.model_rebuild()


def main() -> int:
    tempfile.tempdir = None  # A parent may have settled on a folder of its own.
    try:
        get_ready(*sys.argv[1:2])
        if not (line := sys.stdin.buffer.readline()).strip():
            return 0
        request = Request.model_validate_json(line)
    except (LookupError, ValidationError) as error:
        print(error, file=sys.stderr, flush=True)
        return 2
    request.result.write_bytes(answer(request).model_dump_json().encode())
    return 0


if __name__ == "__main__":
    # Tearing down the interpreter would only delay the verdict.
    os._exit(main())
