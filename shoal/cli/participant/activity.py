import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.options import Limit, Where
from shoal.cli.terminal import note, plain, print_json, say
from shoal.client import logins
from shoal.client.checkout import Checkout
from shoal.client.feed import Feed
from shoal.client.shapes import Event
from shoal.client.workplace import workplace


def activity(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on, also across restarts of the server.")] = False,
    after: Annotated[int | None, typer.Option(min=0, help="Start after this event. By default, the newest.")] = None,
    types: Annotated[str, typer.Option("--type", help="Such as check.finished,issue.")] = "",
    actor: Annotated[str, typer.Option(help="Only what this account did.")] = "",
    site: Annotated[bool, typer.Option("--site", help="Of every benchmark on the server.")] = False,
    limit: Limit = 20,
    benchmark: Where = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON; with --follow, one event a line.")] = False,
) -> None:
    """Print events, oldest first."""
    with _feed(benchmark, site, types, actor) as feed:
        page = feed.read(after=after, limit=limit)
        if as_json and not follow:
            print_json(page)
            return
        for event in chain(page["events"], feed.follow(page["cursor"], note) if follow else ()):
            say(json.dumps(event) if as_json else _line(event, site))


@contextmanager
def _feed(benchmark: str | None, site: bool, types: str, actor: str) -> Iterator[Feed]:
    if site and not benchmark and not Checkout.around(Path()):
        with logins.connect(logins.default_server()) as client:
            yield Feed(client, types=types, actor=actor)
        return
    with workplace(benchmark) as here:
        client = here.benchmark.client
        yield Feed(client, types=types, actor=actor) if site else here.benchmark.feed(types=types, actor=actor)


def _line(event: Event, site: bool) -> str:
    summary = " ".join(plain(event["summary"]).split())
    where = f"{event['benchmark']}  " if site else ""
    return f"{event['id']}  {event['at'][:19]}Z  {where}{event['type']}  {summary}"
