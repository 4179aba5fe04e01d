"""What `shoal agents run` shows: a live table on a terminal, and elsewhere a line for each round."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from shoal.agents.agent import Agent
from shoal.agents.journal import Round
from shoal.agents.run import Run
from shoal.agents.spending import Spending
from shoal.cli.terminal import note, plain
from shoal.core.durations import in_words
from verifiers.text import counted, some

HEADS = ("Agent", "Rounds", "Failed", "Routes", "Cost", "Now")
_HALTING = "The rounds under way are interrupted, and have ten seconds to say what they cost."
_ENDING = "The rounds under way end by themselves. Ctrl-C interrupts them."


def row(agent: Agent) -> tuple[object, ...]:
    rounds = agent.rounds
    routes = {route for each in rounds for route in each.routes}
    failed = sum(each.went_wrong for each in rounds)
    return agent.name, len(rounds), failed, len(routes), Spending.of(rounds).words, agent.doing


def totals(run: Run) -> str:
    rounds, most = run.journal.rounds, run.plan.stops.cost_usd
    sentences = [f"{counted(len(rounds), 'round')} in {in_words(run.journal.seconds)}."]
    sentences += [f"No gain in the last {run.since_gain:,}."] * bool(run.since_gain)
    sentences += [f"Cost: {Spending.of(rounds).words}."] * bool(run.journal.ended())
    return " ".join(sentences if most is None else [*sentences, f"Cap: ${most:,.2f}."])


def _line(run: Run, round: Round) -> str:
    pushed = f" It pushed route {some(list(map(str, round.routes)))}." if round.routes else ""
    why = f" {round.remark} See {run.journal.transcript(round)}" if round.went_wrong else ""
    ending = str(round.ending).replace("_", " ")
    return f"{round.agent}, round {round.number}: {ending} after {in_words(round.seconds)}.{pushed}{why}"


def _table(run: Run, agents: Sequence[Agent], room: int) -> Table:
    """Where not all fit, those that are not at work come first, as they may need a person."""
    shown = agents if len(agents) <= room else sorted(agents, key=lambda each: each.doing.startswith("works"))[:room]
    more = f"And {len(agents) - len(shown):,} more. " if len(shown) < len(agents) else ""
    table = Table(*HEADS, box=None, caption=Text(more + totals(run)), caption_justify="left", expand=True)
    for column in table.columns:
        column.no_wrap = True
    table.columns[-1].ratio = 1
    for agent in shown:
        table.add_row(*(Text(plain(cell)) for cell in row(agent)))
    return table


@contextmanager
def shown(run: Run, agents: Sequence[Agent]) -> Iterator[Callable[[], None]]:
    console, told = Console(stderr=True), {id(each) for each in run.journal.ended()}
    waiting: dict[str, str] = {}
    has_told_the_end = False

    def tell_news(*, at_last: bool = False) -> None:
        nonlocal has_told_the_end
        if run.stop and not has_told_the_end and not all(each.ending for each in run.journal.rounds):
            has_told_the_end = True
            note(_HALTING if run.halting.is_set() else f"{run.stop.sentence} {_ENDING}")
        for round in run.journal.ended():
            if id(round) not in told and (round.is_sent or at_last):
                told.add(id(round))
                if round.went_wrong or not console.is_terminal:
                    note(_line(run, round))
        for agent in () if console.is_terminal else agents:
            if agent.doing.startswith(("waits for", "stopped")) and waiting.get(agent.name) != agent.doing:
                waiting[agent.name] = agent.doing
                note(f"{agent.name} {agent.doing}")

    with Live(console=console, auto_refresh=False, transient=True) as live:

        def show() -> None:
            tell_news()
            if console.is_terminal:
                # The cursor rests on an empty line, where the echo of Ctrl-C cannot wrap and leave a row behind.
                live.update(Group(_table(run, agents, max(1, console.height - 5)), ""), refresh=True)

        yield show
    tell_news(at_last=True)
