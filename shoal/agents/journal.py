"""What a launcher keeps under its folder, so that it can be killed at any moment and go on. No agent sees it."""

import fcntl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from shoal.agents.usage import Usage
from shoal.client import ShoalError
from shoal.core import durable

OWN = ".launcher"

Ending = Literal["finished", "failed", "stalled", "timed_out", "stopped", "lost"]
Kept = TypeVar("Kept", bound=BaseModel)


class State(BaseModel):
    benchmark: str
    owner: str
    # What the agents' names start with.
    name: str
    tokens: dict[str, str] = {}
    seconds: float = 0
    # The best score that has held so far, with its sign such that more is better, and the rounds that had ended then.
    verifier: str = ""
    mark: float | None = None
    marked_at: int = 0


class Round(BaseModel):
    agent: str
    number: int
    # The server's.
    id: int
    issue: int | None = None
    parents: list[int] = []
    started_at: float
    seconds: float = 0
    ending: Ending | None = None
    remark: str = ""
    usage: Usage = Usage()
    routes: list[int] = []
    is_sent: bool = False

    @property
    def went_wrong(self) -> bool:
        return self.ending in ("failed", "stalled", "timed_out")


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.own = self.folder / OWN
        self.data = self.own / "data"
        self.rounds: list[Round] = []
        self._lock = threading.Lock()

    @contextmanager
    def opened(self, fresh: State) -> Iterator[None]:
        if self.folder.exists() and not self.own.is_dir() and (not self.folder.is_dir() or any(self.folder.iterdir())):
            raise ShoalError(f"{self.folder} exists, and no agents have run there. Name another folder.", code="exists")
        self.own.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The folder may lie in a checkout, and holds tokens.
        (self.folder / ".gitignore").write_text("*\n")
        with (self.own / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ShoalError(f"Another launcher is running in {self.folder}.", code="running") from None
            self.state = _read(State, path) if (path := self.own / "state.json").exists() else fresh
            if (self.state.benchmark, self.state.owner) != (fresh.benchmark, fresh.owner):
                whose = f"{self.state.owner}'s agents on {self.state.benchmark}"
                raise ShoalError(f"{self.folder} holds {whose}. Name another folder.", code="exists")
            kept = (_read(Round, each) for each in self.own.glob("rounds/*/*/round.json"))
            self.rounds = sorted(kept, key=lambda each: each.started_at)
            self._counted_to = time.monotonic()
            try:
                self.save()
                yield
            finally:
                self.save()

    @property
    def seconds(self) -> float:
        return self.state.seconds + time.monotonic() - self._counted_to

    def save(self) -> None:
        with self._lock:
            self.state.seconds, self._counted_to = self.seconds, time.monotonic()
            _write(self.state, self.own / "state.json")

    def of(self, agent: str) -> list[Round]:
        return [each for each in self.rounds if each.agent == agent]

    def ended(self) -> list[Round]:
        return [each for each in self.rounds if each.ending]

    def place(self, agent: str, number: int) -> Path:
        return self.own / "rounds" / agent / str(number)

    def transcript(self, of: Round) -> Path:
        return self.place(of.agent, of.number) / "transcript.txt"

    def keep(self, round: Round) -> None:
        _write(round, self.place(round.agent, round.number) / "round.json")
        if not any(each is round for each in reversed(self.rounds)):
            self.rounds.append(round)


def _read(kind: type[Kept], path: Path) -> Kept:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError:
        raise ShoalError(
            f"{path} is damaged, so what was spent is unknown. Name another folder.", code="damaged"
        ) from None


def _write(value: BaseModel, path: Path) -> None:
    (draft := path.with_suffix(".draft")).write_text(value.model_dump_json(indent=1), encoding="utf-8")
    durable.rename(draft, path)
