"""From a plan to agents at work, and back to nothing running."""

import secrets
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from shoal.agents import showing, team
from shoal.agents.agent import Agent
from shoal.agents.confining import Confinement
from shoal.agents.directing import Director
from shoal.agents.journal import Journal, State
from shoal.agents.plan import Plan
from shoal.agents.records import Records
from shoal.agents.run import Run
from shoal.client import Benchmark, ShoalError, data
from shoal.client.connection import as_asked, is_outage
from verifiers.text import counted, some

Tell = Callable[[str], None]

_SAVE_EVERY_S, _LAST_WORD_S = 5, 30


@contextmanager
def set_up(
    benchmark: Benchmark, folder: Path, plan: Plan, tell: Tell, progress: data.Progress
) -> Iterator[tuple[Run, list[Agent]]]:
    """Whatever can be refused is refused before any account is made."""
    plan.require_enforceable()
    journal = Journal(folder)
    confinement = Confinement(plan, journal)
    owner, details = benchmark.client.get("me/"), benchmark.details()
    if owner["owner"]:
        raise ShoalError(f"This token is that of {owner['name']}, an agent. Only a person can start agents.")
    name = plan.name or f"{owner['name'][:24]}-{secrets.token_hex(2)}"
    fresh = State(benchmark=f"{benchmark.client.url}/b/{benchmark.slug}/", owner=owner["name"], name=name)
    with journal.opened(fresh):
        if plan.name not in ("", journal.state.name):
            if journal.state.tokens:
                raise ShoalError(f"The agents in {folder} are named {journal.state.name}. Leave --name out.")
            journal.state.name = plan.name
        names = [f"{journal.state.name}-{number}" for number in range(1, plan.count + 1)]
        team.require_no_rights(benchmark, names)
        team.enrol(benchmark.client, journal, names)
        confinement.set_up()
        (shared := team.SharedData(benchmark, journal)).renew(details, progress)
        (records := Records(plan, journal, benchmark)).close_lost()
        run = Run(plan, journal, confinement, benchmark, shared, records, Director(journal.rounds))
        for sentence in _worth_knowing(run):
            tell(sentence)
        try:
            yield run, [Agent(name, run) for name in names]
        finally:
            for name in names:
                confinement.hand_back(name)


def _worth_knowing(run: Run) -> Iterator[str]:
    plan, briefing = run.plan, run.benchmark.briefing()
    yield from filter(None, [plan.preset.notice])
    if run.journal.rounds:
        yield f"Going on after {counted(len(run.journal.rounds), 'round')}. The limits count those too."
    if not plan.access.confined:
        yield "The agents are not confined. They can read and change whatever you can."
    elif unseen := showing.unseen_in(plan.preset.command, run.confinement.shown):
        yield f"The command names {some(unseen)}, which a confined agent cannot see. --read PATH shows it."
    if showing.holds_a_token(plan.preset.command):
        yield "The command holds a token, which each agent can read. In single quotes, $SHOAL_TOKEN is the agent's own."
    if quota := briefing["quota"]:
        each = counted(max(1, quota["limit"] // plan.count), "job")
        yield f"You have {counted(quota['limit'], 'job')} a day here, so each agent gets {each}, and then waits."
    if not briefing["adopts_by_itself"]:
        yield "This benchmark adopts nothing by itself, so main stays as it is until a maintainer acts."


def keep_at_work(run: Run, agents: Sequence[Agent], show: Callable[[], None], tell: Tell) -> None:
    """Return when no agent is left. `show` is called about twice a second."""
    with _stopping_at_signals(run), ThreadPoolExecutor(len(agents)) as pool:
        try:
            run.look_at_the_clock()
            working, saved_at = {pool.submit(agent.work) for agent in agents}, time.monotonic()
            while working:
                done, working = wait(working, 0.5, FIRST_EXCEPTION)
                for each in done:
                    each.result()
                if working:
                    run.look_at_the_clock()
                show()
                if time.monotonic() - saved_at > _SAVE_EVERY_S:
                    run.journal.save()
                    saved_at = time.monotonic()
        except BaseException:
            run.end("crash", "The launcher failed.", at_once=True)
            raise
    if faults := [agent for agent in agents if agent.fault]:
        run.end("fault", f"{faults[0].name} could not go on. {faults[0].fault}")
    run.end("rounds", f"Each agent has had {counted(run.plan.stops.rounds or 0, 'round')}.")
    _send_the_rest(run, tell)
    with suppress(ShoalError):  # The last rounds may have brought a gain.
        run.note_progress(run.benchmark.briefing(), run.benchmark.details()["verifier"]["digest"])


def _send_the_rest(run: Run, tell: Tell) -> None:
    patiently = Retrying(
        retry=retry_if_exception(is_outage),
        wait=as_asked(wait_fixed(2)),
        stop=stop_after_delay(_LAST_WORD_S),
        reraise=True,
    )
    try:
        for round in run.journal.ended():
            if not round.is_sent:
                patiently(run.records.send, round)
    except ShoalError as error:
        tell(f"Some rounds are not yet recorded on the server. The next start sends them. {error.detail}")


@contextmanager
def _stopping_at_signals(run: Run) -> Iterator[None]:
    """A second signal ends the launcher at once, and its sandboxes end with it."""
    # Under nohup, a hang-up is to be ignored.
    heeded = [
        each for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) != signal.SIG_IGN
    ]

    def stop(number: int, frame: object) -> None:
        for each in heeded:
            signal.signal(each, signal.SIG_DFL)
        run.end("interrupted", "The agents were stopped. The same command goes on from here.", at_once=True)

    before = {each: signal.signal(each, stop) for each in heeded}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
