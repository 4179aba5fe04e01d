"""Asking a snapshot's verifier. A scorer is a stranger's program, so it runs in the sandbox."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import verifiers
from shoal.client import ShoalError
from shoal.sandbox import (
    Command,
    Ending,
    Limits,
    Mount,
    OutputError,
    Sandbox,
    Unavailable,
    choose,
    machine,
    open_output,
    remove_tree,
)
from shoal.sandbox.command import MB
from verifiers.benchmark.spec import Spec
from verifiers.process.answering import answer
from verifiers.process.protocol import Reply, Request
from verifiers.results.check import Controls

# It takes a folder with benchmark/ and outputs/, the controls, and a number of seeds. Given none, it measures controls.
Ask = Callable[[Path, Controls | None, int], Reply]

_GRACE_SECONDS = 60
_REPLY_BYTES = 256 * MB


def asker(spec: Spec, *, trust_code: bool) -> Ask:
    if not spec.verifier.runs_scorer:
        return partial(_here, spec)
    try:
        return partial(_confined, choose("none" if trust_code else "auto"), spec)
    except Unavailable:
        detail = (
            "Scoring again runs the snapshot's own scorer, and the sandbox does not work on this machine. "
            "Pass --no-scoring, or read its benchmark/evaluator/ and pass --trust-code."
        )
        raise ShoalError(detail, code="no_sandbox") from None


def _request(spec: Spec, inputs: Path, work: Path, controls: Controls | None, seeds: int) -> Request:
    return Request(
        action="controls" if controls is None else "score",
        spec=spec,
        folder=inputs / "benchmark",
        outputs=inputs / "outputs",
        scratch=work / "scorer",
        result=work / "reply.json",
        controls=controls,
        seeds=seeds,
    )


def _here(spec: Spec, inputs: Path, controls: Controls | None, seeds: int) -> Reply:
    with tempfile.TemporaryDirectory(dir=inputs.parent) as work:
        return answer(_request(spec, inputs, Path(work), controls, seeds))


def _confined(sandbox: Sandbox, spec: Spec, inputs: Path, controls: Controls | None, seeds: int) -> Reply:
    given, library = Mount(inputs, "/input"), Mount(Path(verifiers.__file__).parent, "/library/verifiers")
    work = Mount(Path(tempfile.mkdtemp(dir=inputs.parent)), "/scratch", writable=True)
    command = Command(
        argv=["python", "-m", "verifiers.process.answering", spec.verifier.kind],
        cwd=sandbox.locate(work),
        mounts=[given, work, library],
        env={"PYTHONPATH": str(Path(sandbox.locate(library)).parent)},
        limits=Limits(2 * seeds * spec.verifier.timeout_s + _GRACE_SECONDS, machine.memory_bytes() // MB),
    )
    request = _request(spec, Path(sandbox.locate(given)), Path(sandbox.locate(work)), controls, seeds)
    running = sandbox.start(command)
    try:
        running.send(request.model_dump_json().encode() + b"\n")
        outcome = running.wait()
        log = outcome.log.decode(errors="replace")[-2000:]
        if outcome.ending is not Ending.EXITED:
            return Reply(problem=f"It was stopped: {outcome.ending}.\n{log}")
        try:
            with open_output(work.source, "reply.json") as file:
                return Reply.model_validate_json(file.read(_REPLY_BYTES))
        except (OutputError, ValueError):
            return Reply(problem=f"It exited with status {outcome.exit_code} and no answer.\n{log}")
    finally:
        running.kill()
        remove_tree(work.source)
