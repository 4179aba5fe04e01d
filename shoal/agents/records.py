"""Closing a round's record: here first, and then on the server, however long that is away."""

import shutil
import threading
from contextlib import suppress

from shoal.agents import transcripts
from shoal.agents.journal import Ending, Journal, Round
from shoal.agents.plan import Plan
from shoal.client import Benchmark, ShoalError
from shoal.core import limits

# However it is escaped, this passes a proxy that takes 1 MB, and the server's count of commas.
_SHORT_TRANSCRIPT = 150_000


class Records:
    def __init__(self, plan: Plan, journal: Journal, owners: Benchmark) -> None:
        self._plan, self._journal, self._owners = plan, journal, owners
        # Each transcript is held in memory while it is cleaned or sent.
        self._turns = threading.Semaphore(2)

    def close(self, round: Round, ending: Ending, remark: str) -> None:
        (path := self._journal.transcript(round)).touch()
        with self._turns:
            usage = self._plan.preset.usage_in(transcripts.lines(path)).priced(self._plan.prices)
            tokens = [*self._journal.state.tokens.values(), self._owners.client.token or ""]
            transcripts.clean(path, [each.removeprefix("shoal_") for each in tokens])
        round.usage = usage.model_copy(update={"model": (usage.model or self._plan.model)[:200]})
        round.remark, round.ending = remark, ending
        self._journal.keep(round)

    def close_lost(self) -> None:
        """Those that a killed launcher left open."""
        for round in self._journal.rounds:
            if not round.ending:
                (path := self._journal.transcript(round)).touch()
                round.seconds = max(0, path.stat().st_mtime - round.started_at)
                shutil.rmtree(path.with_name("given") / "home", ignore_errors=True)
                self.close(round, "lost", "Its launcher was killed.")

    def send(self, round: Round) -> None:
        """Raises ShoalError while the server is away."""
        with self._turns:
            try:
                self._post(round, limits.TRANSCRIPT_CHARACTERS)
            except ShoalError as error:
                if error.status != 413:
                    raise
                self._post(round, _SHORT_TRANSCRIPT)
        if round.issue:
            with suppress(ShoalError):  # Someone else may hold it by now. Any claim runs out by itself.
                if self._owners.issue(round.issue)["claimed_by"] == round.agent:
                    self._owners.release(round.issue)
        round.is_sent = True
        self._journal.keep(round)

    def _post(self, round: Round, characters: int) -> None:
        transcript = transcripts.for_the_server(self._journal.transcript(round), characters)
        facts = round.model_dump(include={"ending", "remark", "seconds"}) | round.usage.model_dump()
        address = self._owners.path(f"rounds/{round.id}/end/")
        try:
            round.routes = self._owners.client.post(address, transcript=transcript, **facts)["routes"]
        except ShoalError as error:
            # A site that was restored from a backup may not know the round.
            if error.status != 404:
                raise
