"""A few seats, and the line for them. Callers take turns, and none gets more than half of the seats."""

import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

# With those that have stood aside, a caller may run so many times their seats, and all together twice that many times.
_STRETCH = 4
# Past so many shares in all, only those who hold less than the average may join.
_SHARES = 8


class State(Enum):
    WAITING = auto()
    SEATED = auto()
    # It still runs, but has taken so long that it probably waits for something, and has given up its seat.
    ASIDE = auto()
    GONE = auto()


@dataclass(eq=False)
class Place:
    caller: str
    since: float
    state: State = State.WAITING
    on_seated: Callable[[], object] = lambda: None


@dataclass
class _Held:
    """What one caller has."""

    waiting: OrderedDict[Place, None] = field(default_factory=OrderedDict)
    seated: int = 0
    running: int = 0


class Line:
    """For one thread. It keeps no timers, so whoever has waited for `patience` seconds must leave."""

    def __init__(self, *, seats: int, share: int, patience: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.patience, self._seats, self._own_seats, self._share = patience, seats, max(1, seats // 2), share
        self._clock = clock
        self._held: dict[str, _Held] = {}
        # Those who have someone waiting, in the order of their turns.
        self._turns: OrderedDict[str, _Held] = OrderedDict()
        self._waiting = self._seated = self._running = 0

    def present(self, caller: str) -> int:
        """How many of their requests wait or run."""
        return held.running + len(held.waiting) if (held := self._held.get(caller)) else 0

    def longest_wait(self, caller: str) -> float:
        return self._clock() - next(iter(held.waiting)).since if (held := self._turns.get(caller)) else 0

    def has_room(self, caller: str) -> bool:
        """There is always room for someone's first request, however many others have sent."""
        if self.present(caller) >= self._share:
            return False
        held = self._turns.get(caller)
        return not held or self._waiting < _SHARES * self._share or len(held.waiting) * len(self._turns) < self._waiting

    def is_moving(self, caller: str) -> bool:
        """If not, a further request would likely wait in vain."""
        return self.longest_wait(caller) <= self.patience / 2

    def join(self, caller: str) -> Place:
        place, held = Place(caller, self._clock()), self._held.setdefault(caller, _Held())
        held.waiting[place] = None
        self._turns.setdefault(caller, held)
        self._waiting += 1
        self._fill()
        return place

    def seat(self, place: Place) -> None:
        """Let it in now, even if no seat is free."""
        if place.state is State.WAITING:
            self._move(place, State.SEATED)
            if place.caller in self._turns:
                self._turns.move_to_end(place.caller)
            place.on_seated()

    def stand_aside(self, place: Place) -> None:
        if place.state is State.SEATED:
            self._move(place, State.ASIDE)
            self._fill()

    def leave(self, place: Place) -> None:
        if place.state is not State.GONE:
            self._move(place, State.GONE)
            if not self.present(place.caller):
                del self._held[place.caller]
            self._fill()

    def _fill(self) -> None:
        while self._seated < self._seats and self._running < 2 * _STRETCH * self._seats:
            if (held := next(filter(self._may_sit, self._turns.values()), None)) is None:
                return
            self.seat(next(iter(held.waiting)))

    def _may_sit(self, held: _Held) -> bool:
        return held.seated < self._own_seats and held.running < _STRETCH * self._own_seats

    def _move(self, place: Place, state: State) -> None:
        held, before, place.state = self._held[place.caller], place.state, state
        if before is State.WAITING:
            del held.waiting[place]
            self._waiting -= 1
            if not held.waiting:
                del self._turns[place.caller]
        seated = (state is State.SEATED) - (before is State.SEATED)
        running = seated + (state is State.ASIDE) - (before is State.ASIDE)
        held.seated, self._seated = held.seated + seated, self._seated + seated
        held.running, self._running = held.running + running, self._running + running
