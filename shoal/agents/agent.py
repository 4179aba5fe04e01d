"""One agent's life: wait until a round may start, prepare it, watch it, and record it."""

import shutil
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from shoal.agents import prompt, transcripts
from shoal.agents.directing import Direction
from shoal.agents.journal import Ending, Round
from shoal.agents.run import Run
from shoal.client import Benchmark, Client, ShoalError, busy
from shoal.client.shapes import Briefing, Issue
from shoal.core.durations import in_words
from shoal.core.limits import one_line
from shoal.sandbox import Ending as Cause
from shoal.sandbox import Outcome

_RENEW = Path(__file__).with_name("renew.sh")
_RENEW_S, _GRACE_S, _LONGEST_PAUSE_S = 900, 10, 600
# A command that ends at once must not be started in a tight loop.
_SHORTEST_ROUND_S = 1
_CHECKOUT_TRIES = 3
_LIMITS = {Cause.MEMORY: "memory", Cause.PROCESSES: "processes", Cause.DISK: "disk"}


class _Wait(Exception):
    def __init__(self, why: str, seconds: float) -> None:
        self.why, self.seconds = why, seconds


class Agent:
    def __init__(self, name: str, run: Run) -> None:
        self.name, self._run, self._token = name, run, run.journal.state.tokens[name]
        self.doing, self.fault = "starting", ""
        self._failures = 0

    @property
    def rounds(self) -> list[Round]:
        return self._run.journal.of(self.name)

    @property
    def has_had_its_rounds(self) -> bool:
        return (most := self._run.plan.stops.rounds) is not None and len(self.rounds) >= most

    def work(self) -> None:
        run, setbacks = self._run, 0
        while not (run.ending.is_set() or self.has_had_its_rounds):
            try:
                self._send()
                self._round()
                setbacks = 0
            except _Wait as wait:
                self._pause(wait.why, wait.seconds)
            except ShoalError as error:
                setbacks += 1
                if not error.is_outage and (error.code != "checkout" or setbacks > _CHECKOUT_TRIES):
                    self.fault = error.detail
                    break
                pause = max(min(2 * setbacks, 30), error.retry_after)
                self._pause("waits for the server" if error.is_outage else error.detail, pause)
            finally:
                run.director.release(self.name)
        self.doing = f"stopped: {self.fault}" if self.fault else "done"

    def _send(self) -> None:
        for round in self.rounds:
            if round.ending and not round.is_sent:
                self._run.records.send(round)

    def _pause(self, why: str, seconds: float) -> None:
        self.doing = why
        self._run.ending.wait(seconds)

    def _round(self) -> None:
        run, number = self._run, len(self.rounds) + 1
        given = run.journal.place(self.name, number) / "given"
        try:
            self.doing = "waits its turn"
            with run.preparing, Client(run.benchmark.client.url, self._token) as client:
                round = (
                    None if run.ending.is_set() else self._prepare(Benchmark(client, run.benchmark.slug), number, given)
                )
            if round is None:
                return
            self._watch(round, given)
        finally:
            shutil.rmtree(given / "home", ignore_errors=True)
        self._failures = self._failures + 1 if round.went_wrong else 0
        with suppress(ShoalError):  # It is sent again before the next round, and at the end.
            self._send()
        if self._failures and not self.has_had_its_rounds:
            pause = min(2 ** min(self._failures - 1, 10), _LONGEST_PAUSE_S)
            self._pause(f"backs off for {in_words(pause)}", pause)
        elif not self.has_had_its_rounds:
            self._pause("between rounds", max(0, _SHORTEST_ROUND_S - round.seconds))

    def _prepare(self, own: Benchmark, number: int, given: Path) -> Round | None:
        run, plan = self._run, self._run.plan
        self._require_money()
        self.doing = "prepares"
        details, briefing = own.details(), own.briefing()
        run.note_progress(briefing, details["verifier"]["digest"])
        is_flat = run.is_on_a_plateau(briefing)
        if details["status"] == "closed":
            run.end("closed", "The benchmark is closed.")
        if run.ending.is_set():
            return None
        if is_flat:
            raise _Wait("waits for the last results", 5)
        if details["status"] == "awaiting data":
            raise _Wait("waits for the benchmark's data", 60)
        _require_quota(briefing)
        run.data.renew(details)
        run.confinement.give(given, {})
        self._renew_checkout(number, given)
        self._require_money()
        direction = run.director.direct(self.name, briefing, is_stuck=run.is_stuck)
        issue = _claimed(own, direction)
        texts = prompt.texts(
            agent=self.name,
            number=number,
            details=details,
            briefing=briefing,
            direction=direction,
            issue=issue,
            last=next(reversed(self.rounds), None),
            instructions=plan.instructions,
            round_s=plan.round_s,
            stall_s=plan.stall_s,
        )
        run.confinement.give(given, texts)
        asked = {"agent": self.name, "number": number, "prompt": texts["prompt.md"], "model": plan.model}
        # The answer may have been lost, with the launcher or with the server.
        again = (mark := given.with_name("asked")).exists()
        mark.touch()
        begun = run.benchmark.client.post(run.benchmark.path("rounds/"), **asked, again=again)
        parents, taken = [each["route"] for each in direction.parents], issue["number"] if issue else None
        round = Round(
            agent=self.name, number=number, id=begun["id"], issue=taken, parents=parents, started_at=time.time()
        )
        run.journal.keep(round)
        return round

    def _require_money(self) -> None:
        if self._run.ending.is_set() or not self._run.can_afford_a_round():
            raise _Wait("waits to learn what a round costs", 1)

    def _variables(self, number: int) -> dict[str, str]:
        run = self._run
        return {
            "SHOAL_URL": run.benchmark.client.url,
            "SHOAL_TOKEN": self._token,
            "SHOAL_BENCHMARK": run.benchmark.slug,
            "SHOAL_AGENT": self.name,
            "SHOAL_ROUND_NUMBER": str(number),
            "SHOAL_MODEL": run.plan.model,
        }

    def _renew_checkout(self, number: int, given: Path) -> None:
        running = self._run.confinement.start(self.name, given, _RENEW.read_text(), self._variables(number), _RENEW_S)
        outcome = running.wait(should_stop=self._run.ending.is_set)
        if outcome.exit_code != 0 and not self._run.ending.is_set():
            if refusal := busy.refusal_in(log := outcome.log.decode(errors="replace")):
                raise refusal
            self._run.benchmark.details()  # Raises if the server is to blame.
            said = log.strip().rpartition("\n")[2] or outcome.ending
            raise ShoalError(f"Its checkout could not be made ready: {one_line(said)}", code="checkout")

    def _watch(self, round: Round, given: Path) -> None:
        run, plan = self._run, self._run.plan
        self.doing = "works" + (f" on #{round.issue}" if round.issue else "")
        variables = self._variables(round.number) | {"SHOAL_COMMAND": plan.preset.command}
        script = 'cd checkout && exec sh -c -- "$SHOAL_COMMAND"'
        began, cut, cut_at = time.monotonic(), None, 0.0
        secrets = [*run.confinement.secrets(given), self._token.removeprefix("shoal_")]
        with run.journal.transcript(round).open("wb") as file, closing(transcripts.Recorder(file, secrets)) as recorder:
            running = run.confinement.start(self.name, given, script, variables, plan.round_s + 2 * _GRACE_S)

            def should_stop() -> bool:
                """It is interrupted first, so that it can say what it has cost."""
                nonlocal cut, cut_at
                if not cut and (cut := self._reason_to_cut(time.monotonic() - began, recorder)):
                    cut_at = time.monotonic()
                    running.interrupt()
                return bool(cut) and time.monotonic() - cut_at > _GRACE_S

            outcome = running.wait(on_log=recorder.add, should_stop=should_stop)
        round.seconds = outcome.seconds
        run.records.close(round, *(cut or _ending_of(outcome)))

    def _reason_to_cut(self, seconds: float, recorder: transcripts.Recorder) -> tuple[Ending, str] | None:
        plan = self._run.plan
        if self._run.halting.is_set():
            return "stopped", "The launcher was stopping."
        if seconds > plan.round_s:
            return "timed_out", f"It was stopped after {in_words(plan.round_s)}."
        if time.monotonic() - recorder.heard_at > plan.stall_s:
            return "stalled", f"It printed nothing for {in_words(plan.stall_s)}."
        return ("failed", "It printed more than 256 MB.") if recorder.is_full else None


def _ending_of(outcome: Outcome) -> tuple[Ending, str]:
    if outcome.exit_code == 0:
        return "finished", ""
    if outcome.ending in _LIMITS:
        return "failed", f"It was stopped at its limit of {_LIMITS[outcome.ending]}."
    if outcome.ending is Cause.BROKEN:
        return "failed", "Its sandbox could not be set up."
    return "failed", f"It exited with status {outcome.exit_code}." if outcome.exit_code else "It was killed."


def _require_quota(briefing: Briefing) -> None:
    """A round whose push could not be checked would be paid for in vain."""
    times = [at for each in (briefing["quota"], briefing["share"]) if each and (at := each["frees_at"])]
    if until := max(map(datetime.fromisoformat, times), default=None):
        seconds = (until - datetime.now(UTC)).total_seconds()
        raise _Wait(f"waits for its quota, until {until.astimezone(UTC):%H:%M} UTC", min(max(seconds, 1), 300))


def _claimed(own: Benchmark, direction: Direction) -> Issue | None:
    try:
        return own.claim(direction.issue["number"]) if direction.issue else None
    except ShoalError as error:
        if error.status not in (404, 409):
            raise
        return None
