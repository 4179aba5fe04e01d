"""What all agents of one launcher share, and when they stop."""

import threading
import time
from dataclasses import dataclass, field

from shoal.agents.confining import Confinement
from shoal.agents.directing import Director, best_that_held
from shoal.agents.journal import Journal
from shoal.agents.plan import Plan
from shoal.agents.records import Records
from shoal.agents.spending import Spending
from shoal.agents.team import SharedData
from shoal.client import Benchmark
from shoal.client.shapes import Briefing
from shoal.core.durations import in_words
from verifiers.text import counted

# A limit that was reached first must not hide these from the exit status.
_GRAVITY = {"fault": 1, "interrupted": 2}


@dataclass(frozen=True)
class Stop:
    code: str
    sentence: str


@dataclass
class Run:
    plan: Plan
    journal: Journal
    confinement: Confinement
    # With the owner's token.
    benchmark: Benchmark
    data: SharedData
    records: Records
    director: Director
    stop: Stop | None = None
    # No round starts after the first, and those under way are cut short by the second.
    ending: threading.Event = field(default_factory=threading.Event)
    halting: threading.Event = field(default_factory=threading.Event)
    # A hundred clones at once would only slow each other.
    preparing: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(4))
    _flat_since: float | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def end(self, code: str, sentence: str, *, at_once: bool = False) -> None:
        if self.stop is None or _GRAVITY.get(code, 0) > _GRAVITY.get(self.stop.code, 0):
            self.stop = Stop(code, sentence)
        self.ending.set()
        if at_once:
            self.halting.set()

    @property
    def since_gain(self) -> int:
        return len(self.journal.ended()) - self.journal.state.marked_at

    @property
    def is_stuck(self) -> bool:
        """After two rounds of each agent with no gain, or halfway to the plateau at which they stop."""
        return self.since_gain >= min(2 * self.plan.count, (self.plan.stops.plateau or float("inf")) / 2)

    def note_progress(self, briefing: Briefing, verifier: str) -> None:
        with self._lock:
            state, best = self.journal.state, best_that_held(briefing)
            # Scores of two verifier versions cannot be compared.
            if state.verifier != verifier or (best is not None and (state.mark is None or best > state.mark)):
                state.verifier, state.mark, state.marked_at = verifier, best, len(self.journal.ended())

    def look_at_the_clock(self) -> None:
        if (most := self.plan.stops.seconds) is not None and self.journal.seconds >= most:
            self.end("time", f"The agents have had their {in_words(most)}.", at_once=True)

    def is_on_a_plateau(self, briefing: Briefing) -> bool:
        """If so, the run ends, once the agents' results are in or have had as long as a round may take."""
        if not (most := self.plan.stops.plateau) or self.since_gain < most:
            self._flat_since = None
            return False
        self._flat_since = since = self._flat_since or time.monotonic()
        own = (each for each in (*briefing["best"], *briefing["latest"]) if each["author"] in self.journal.state.tokens)
        is_open = any(each["stage"] == "computing" or each["confirmation"] == "pending" for each in own)
        if not is_open or time.monotonic() - since > self.plan.round_s:
            self.end("plateau", f"No gain has held in the last {counted(self.since_gain, 'round')}.")
        return True

    def can_afford_a_round(self) -> bool:
        """False may also mean: not until a round under way has said what it cost."""
        if (cap := self.plan.stops.cost_usd) is None:
            return True
        charged = Spending.of(self.journal.rounds).charged
        if charged is None and all(each.ending for each in self.journal.rounds):
            self.end("cost_unknown", "No round has reported a cost, so the cap cannot be enforced.")
        elif charged is not None and charged >= cap - 1e-9:
            self.end("cost", f"The cap of ${cap:,.2f} is reached.")
        return charged is not None and not self.ending.is_set()
