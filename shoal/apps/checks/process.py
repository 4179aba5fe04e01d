"""A verifier's process in its sandbox. It answers once and dies, so no route's outputs touch another's check."""

import shutil
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from django.conf import settings

from shoal.apps.checks import parents
from shoal.core import limits
from shoal.files import cache
from shoal.recovery import outages
from shoal.sandbox import (
    Ending,
    Killed,
    Limits,
    Mount,
    Outcome,
    OutputError,
    Sandbox,
    open_output,
    remove_tree,
    require_own_ending,
)
from verifiers.benchmark.spec import Spec
from verifiers.process.protocol import Action, Reply, Request
from verifiers.readers import room
from verifiers.results.check import Controls

# A scorer's own time limit should end it first, with the better message.
_GRACE_SECONDS = 30
_CHECKS_IN_AN_AUDIT = 12
_REPLY_BYTES = 64 * limits.MB
_PREPARED = "prepared"


@dataclass(frozen=True)
class Question:
    """Files are (path, digest) pairs. Without `outputs`, it asks for the controls, or with those for the audit."""

    spec: Spec
    benchmark_files: Iterable[tuple[str, str]]
    outputs: Iterable[tuple[str, str]] | None = None
    controls: Controls | None = None
    seeds: int = 1
    # The prepared key, which the process takes over. Without `outputs`, the question is to write it there.
    prepared: Path | None = None

    @property
    def action(self) -> Action:
        if self.outputs is not None:
            return "score"
        return "prepare" if self.prepared else "controls" if self.controls is None else "audit"

    @property
    def wall_s(self) -> int:
        checks = _CHECKS_IN_AN_AUDIT if self.action == "audit" else self.seeds * (2 if self.spec.sealed else 1)
        return self.spec.verifier.timeout_s * checks + _GRACE_SECONDS


class VerifierProcess:
    """Imports what its kind needs as soon as it starts. Its input folder is filled only when it is asked."""

    def __init__(self, kind: str, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._folder = cache.new_scratch("verifier")
        self._input = Mount(cache.make_readable_folder(self._folder / "input"), "/input")
        self._work = Mount(self._folder / "work", "/scratch", writable=True)
        cache.make_readable_folder(self._work.source / "scorer")
        # The sandbox's /tmp is held in memory, and what a reader unpacks may be larger.
        cache.make_readable_folder(self._work.source / "temporary")
        disk_mb = limits.JOB_DISK_MB + settings.UNPACKED_GB * limits.GB // limits.MB
        env = {"TMPDIR": f"{sandbox.locate(self._work)}/temporary", room.VARIABLE: str(settings.UNPACKED_GB)}
        self._running = sandbox.start(
            replace(
                parents.command(kind, sandbox, [self._input, self._work], env),
                cwd=sandbox.locate(self._work),
                limits=Limits(_GRACE_SECONDS, settings.VERIFIER_MEMORY_MB, disk_mb=disk_mb),
            )
        )

    def alive(self) -> bool:
        return self._running.alive()

    def close(self) -> None:
        self._running.kill()
        remove_tree(self._folder)

    def ask(self, question: Question, *, should_stop: Callable[[], bool] | None = None) -> Reply:
        try:
            self._running.send(self._request(question).model_dump_json().encode() + b"\n")
            outcome = self._running.wait(should_stop=should_stop, wall_s=question.wall_s)
            outages.require_room()  # On a full disk, what a verifier says is no verdict on anyone.
            reply = self._reply(outcome)
            # The kernel may have killed a scorer, and left the process that reports on it.
            if outcome.memory_ran_out and reply.scored and reply.scored.check.verdict == "error":
                raise Killed(outcome)
            if question.prepared and question.action == "prepare" and not reply.problem:
                with open_output(self._work.source, _PREPARED) as file, question.prepared.open("wb") as copy:
                    shutil.copyfileobj(file, copy)
            return reply
        finally:
            self.close()

    def _request(self, question: Question) -> Request:
        cache.lay_out(question.benchmark_files, self._input.source / "benchmark")
        cache.lay_out(question.outputs or (), self._input.source / "outputs")
        inputs, work = Path(self._sandbox.locate(self._input)), Path(self._sandbox.locate(self._work))
        prepared = question.prepared and work / _PREPARED
        if question.prepared and question.action == "score":
            question.prepared.rename(self._input.source / _PREPARED)
            prepared = inputs / _PREPARED
        return Request(
            action=question.action,
            spec=question.spec,
            folder=inputs / "benchmark",
            outputs=inputs / "outputs",
            scratch=work / "scorer",
            prepared=prepared,
            result=work / "reply.json",
            controls=question.controls,
            seeds=question.seeds,
        )

    def _reply(self, outcome: Outcome) -> Reply:
        log = outcome.log.decode(errors="replace")
        if require_own_ending(outcome).ending is not Ending.EXITED:
            return Reply(problem=f"The verifier was stopped at its limit of {outcome.ending.name.lower()}.\n{log}")
        try:
            with open_output(self._work.source, "reply.json") as file:
                return Reply.model_validate_json(file.read(_REPLY_BYTES))
        except (OutputError, ValueError):
            return Reply(problem=f"The verifier exited with status {outcome.exit_code} and no answer.\n{log}")


class Spares:
    """One unused process for each kind, started ahead of time so that no check waits for its sandbox."""

    def __init__(self) -> None:
        self._waiting: dict[str, VerifierProcess] = {}
        self._lock = threading.Lock()
        self._parents = parents.Parents()

    def take(self, kind: str) -> VerifierProcess:
        with self._lock:
            spare = self._waiting.pop(kind, None)
        if spare and spare.alive():
            return spare
        if spare:
            spare.close()
        return VerifierProcess(kind, self._parents.sandbox_for(kind))

    def replenish(self, kind: str) -> None:
        with self._lock:
            if kind not in self._waiting and not outages.disk_is_full():
                self._waiting[kind] = VerifierProcess(kind, self._parents.sandbox_for(kind))

    def close(self) -> None:
        with self._lock:
            while self._waiting:
                self._waiting.popitem()[1].close()
        self._parents.close()


spares = Spares()
