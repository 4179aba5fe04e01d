"""For each kind of verifier, the process that has done its imports, and from which those of checks are forked."""

import logging
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import verifiers
from shoal.apps.workers import isolation
from shoal.sandbox import Command, Forking, Limits, Mount, Sandbox
from verifiers.benchmark.registry import KINDS

logger = logging.getLogger(__name__)

_LIBRARY = Mount(Path(verifiers.__file__).parent, "/library/verifiers")


def command(kind: str, sandbox: Sandbox, mounts: Sequence[Mount] = (), env: Mapping[str, str] = {}) -> Command:
    """Given no request, it exits with 0."""
    return Command(
        argv=["python", "-m", "verifiers.process.answering", kind],
        cwd="/",
        mounts=[*mounts, _LIBRARY],
        env={"PYTHONPATH": str(Path(sandbox.locate(_LIBRARY)).parent), **env},
        limits=Limits(wall_s=30, memory_mb=1024),
        hidden=isolation.hidden_paths(),
    )


class Parents:
    def __init__(self) -> None:
        self._by_kind: dict[str, Forking] = {}
        self._works = True
        self._lock = threading.Lock()

    def sandbox_for(self, kind: str) -> Sandbox:
        """The server's usual one where that isolates nothing, or where only bubblewrap may make namespaces."""
        usual = isolation.sandbox()
        with self._lock:
            if not (usual.isolates and self._works):
                return usual
            if (parent := self._by_kind.pop(kind, None)) and not parent.alive():
                parent.close()
                parent = None
            if parent := parent or self._start(kind, usual):
                self._by_kind[kind] = parent
            return parent or usual

    def close(self) -> None:
        with self._lock:
            while self._by_kind:
                self._by_kind.popitem()[1].close()

    def _start(self, kind: str, usual: Sandbox) -> Forking | None:
        model = command(kind, usual)
        parent = Forking(model, _LIBRARY.source, starts_programs=KINDS[kind].runs_scorer)
        if (trial := parent.start(model).wait()).exit_code == 0:
            return parent
        logger.warning("Each check will start a Python of its own. %s", trial.log.decode(errors="replace").strip())
        self._works = not parent.alive()  # One that was killed says nothing about this machine.
        parent.close()
        return None
