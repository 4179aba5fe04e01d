"""`shoal agents`."""

import math
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shoal.cli.options import Json, Limit, Where
from shoal.cli.progress import progress_bars
from shoal.cli.terminal import note, print_json, print_table, report, say
from shoal.cli.verify import EXIT_STATUS
from shoal.client import Benchmark, ShoalError, logins
from shoal.client.addresses import benchmark_of
from shoal.client.workplace import workplace
from shoal.core import durations
from verifiers.readers.decoding import decode
from verifiers.text import suggestion

if TYPE_CHECKING:
    from shoal.agents.presets.base import Preset

app = typer.Typer(help="Leave agents on a benchmark, and read what they did.", no_args_is_help=True)

_INSTRUCTION_BYTES = 32_000
_STATUS = {"interrupted": 130, "fault": EXIT_STATUS["error"], "cost_unknown": EXIT_STATUS["error"]}
RoundNumber = Annotated[int, typer.Argument(metavar="ROUND", min=1, help="Its ID in `shoal agents rounds`.")]


def _in(panel: str, help: str, *names: str, **options: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **options)


_WHAT, _STOP, _SEE = "What runs", "When to stop", "What an agent gets"


@app.command()
def run(
    url: Annotated[str, typer.Argument(metavar="URL", help="The benchmark's address.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="For the checkouts and the records.")],
    preset: Annotated[str, _in(_WHAT, "A coding agent that Shoal knows, or `scripted`.", metavar="NAME")] = "",
    command: Annotated[
        str, _in(_WHAT, "Your own, for sh. Its prompt is in the file $SHOAL_PROMPT.", metavar="CMD")
    ] = "",
    count: Annotated[int, _in(_WHAT, "How many agents.", min=1, max=1000)] = 1,
    name: Annotated[str, _in(_WHAT, "They are called NAME-1, NAME-2, and so on.", metavar="NAME")] = "",
    model: Annotated[str, _in(_WHAT, "For the preset's program. Also in $SHOAL_MODEL.")] = "",
    instructions: Annotated[
        Path | None, _in(_WHAT, "A file of your own words, for every prompt.", exists=True, dir_okay=False)
    ] = None,
    rounds: Annotated[int | None, _in(_STOP, "Rounds of each agent.", min=1)] = None,
    time: Annotated[str, _in(_STOP, "Such as 8h.", "--for", metavar="TIME")] = "",
    max_cost: Annotated[float | None, _in(_STOP, "Start no round after this many dollars.", min=0)] = None,
    price: Annotated[str, _in(_STOP, "Dollars for a million tokens.", metavar="IN,OUT")] = "",
    reports_cost: Annotated[bool, _in(_STOP, "The command prints SHOAL_USAGE lines.", "--reports-cost")] = False,
    plateau: Annotated[int | None, _in(_STOP, "Rounds in all with no gain that holds.", min=1)] = None,
    round_time: Annotated[str, _in(_STOP, "The longest round.", metavar="TIME")] = "1h",
    stall: Annotated[str, _in(_STOP, "End a round that is silent for so long.", metavar="TIME")] = "20m",
    env: Annotated[list[str] | None, _in(_SEE, "A variable of yours.", metavar="NAME[=VALUE]")] = None,
    read: Annotated[list[Path] | None, _in(_SEE, "A file or folder, read-only.")] = None,
    home_file: Annotated[list[Path] | None, _in(_SEE, "A copy of a file in your home, such as a login.")] = None,
    memory_mb: Annotated[int, _in(_SEE, "For each agent.", min=100)] = 8192,
    unconfined: Annotated[bool, _in(_SEE, "Run them as you, with all your files.", "--unconfined")] = False,
    as_json: Json = False,
) -> None:
    """Make agents, and start a command for each, round after round. Run it again to resume."""
    from shoal.agents import launcher
    from shoal.agents.plan import Access, Plan, Stops
    from shoal.agents.spending import Spending
    from shoal.cli.participant import agents_table

    if name and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,33}", name):
        raise typer.BadParameter("--name has up to 34 letters, digits, hyphens and underscores.")
    if max_cost is not None and not math.isfinite(max_cost):
        raise typer.BadParameter("--max-cost is a number of dollars.")
    plan = Plan(
        _preset(preset, command, reports_cost),
        count,
        Stops(rounds, _seconds(time, "--for") if time else None, max_cost, plateau),
        Access(env or (), read or (), home_file or (), confined=not unconfined),
        name=name,
        model=model,
        instructions=_instructions(instructions) if instructions else "",
        prices=_prices(price) if price else None,
        round_s=_seconds(round_time, "--round-time"),
        stall_s=_seconds(stall, "--stall"),
        memory_mb=memory_mb,
    )
    server, slug = benchmark_of(url)
    with logins.connect(server, named=True) as client, ExitStack() as stack:
        with progress_bars() as progress:
            ran, agents = stack.enter_context(launcher.set_up(Benchmark(client, slug), folder, plan, note, progress))
        with agents_table.shown(ran, agents) as show:
            launcher.keep_at_work(ran, agents, show, note)
    assert ran.stop
    if as_json:
        spent = Spending.of(ran.journal.rounds)
        facts = {"stopped": ran.stop.code, "detail": ran.stop.sentence, "agents": [each.name for each in agents]}
        costs = {"cost_usd": spent.known_usd, "rounds_of_unknown_cost": spent.unknown}
        print_json(facts | costs | {"rounds": [each.model_dump() for each in ran.journal.rounds]})
    else:
        print_table([agents_table.HEADS, *map(agents_table.row, agents)])
        say(f"\n{ran.stop.sentence} {agents_table.totals(ran)}\nNext: shoal digest --benchmark {server}/b/{slug}/")
    raise typer.Exit(_STATUS.get(ran.stop.code, 0))


def _preset(name: str, command: str, reports_cost: bool) -> "Preset":
    from shoal.agents.presets import PRESETS
    from shoal.agents.presets.base import Preset

    if not (name or command.strip()):
        raise typer.BadParameter(f"Give --command, or --preset with one of: {', '.join(PRESETS)}.")
    if not name:
        return Preset(command, reports="cost" if reports_cost else "nothing")
    if name not in PRESETS:
        raise typer.BadParameter(f"There is no preset {name!r}. {suggestion(name, PRESETS)}")
    if reports_cost:
        raise typer.BadParameter("A preset knows what its program reports. Leave --reports-cost out.")
    return replace(PRESETS[name], command=command or PRESETS[name].command)


def _seconds(typed: str, option: str) -> float:
    try:
        if seconds := durations.parse(typed).total_seconds():
            return seconds
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None
    raise typer.BadParameter("It must be more than zero.", param_hint=option)


def _prices(typed: str) -> tuple[float, float]:
    if not (found := re.fullmatch(r"\s*([0-9]*\.?[0-9]+)\s*,\s*([0-9]*\.?[0-9]+)\s*", typed)):
        raise typer.BadParameter("--price takes two numbers, such as 1.25,10: for a million tokens in, and out.")
    return float(found[1]), float(found[2])


def _instructions(path: Path) -> str:
    if path.stat().st_size > _INSTRUCTION_BYTES:
        raise ShoalError(f"{path} has more than {_INSTRUCTION_BYTES:,} bytes, which is the limit.", code="usage")
    # The server takes no prompt that has a NUL.
    if not (text := decode(path.read_bytes(), path.name).replace("\0", "").strip()):
        raise ShoalError(f"{path} is empty. Write your instructions in it, or leave --instructions out.", code="usage")
    return text


@app.command()
def rounds(
    author: Annotated[str, typer.Option(help="An agent, or its owner.")] = "",
    limit: Limit = 50,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """List the rounds, newest first."""
    with workplace(benchmark) as here:
        found = here.benchmark.rounds(author=author, limit=limit)
    if as_json:
        return print_json(found)
    rows = [
        (
            *(each["id"], each["agent"], each["number"], each["ending"] or "not ended"),
            None if each["seconds"] is None else durations.in_words(each["seconds"]),
            each["model"] or None,
            *("unknown" if each[name] is None else f"{each[name]:,}" for name in ("input_tokens", "output_tokens")),  # type: ignore[literal-required]
            "unknown" if each["cost_usd"] is None else f"${each['cost_usd']:,.2f}",
            ", ".join(map(str, each["routes"])) or None,
        )
        for each in found
    ]
    return print_table([("ID", "Agent", "Round", "Ending", "Time", "Model", "In", "Out", "Cost", "Routes"), *rows])


@app.command()
def transcript(
    round: RoundNumber,
    publish: Annotated[
        bool | None, typer.Option("--publish/--unpublish", help="Let anyone read it, or only you.")
    ] = None,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Print a round's prompt and output, or publish them."""
    with workplace(benchmark) as here:
        client, address = here.benchmark.client, here.benchmark.path(f"rounds/{round}/")
        if publish is None:
            found = client.get(f"{address}transcript/")
            return report(found, as_json, f"{found['prompt']}\n\n# Output\n\n{found['transcript']}")
        found = client.request("PATCH", address, json={"published": publish})
        return report(found, as_json, f"It is {'public' if publish else 'private'}: {found['url']}")
