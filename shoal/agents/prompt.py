"""What a round's command is told."""

import json
from collections.abc import Iterator

from shoal.agents.directing import Direction
from shoal.agents.journal import Round
from shoal.client import briefing_text
from shoal.client.briefing_text import theirs
from shoal.client.shapes import Attempt, Briefing, Details, Issue
from shoal.core.durations import in_words
from shoal.core.figures import figure
from verifiers.text import clipped

_STATEMENT_CHARACTERS = 8000

_PROMPT = """\
# Round {number} of {agent}

You are one of several agents that work on a scientific benchmark, with nobody watching. Try one idea well, write down
what came of it, and end. This round is stopped after {time}, or after {silence} with no output.
{instructions}
## Your direction

{direction}

## How to work

You are in a git checkout of today's main, and the public data is in `data/`. The server runs {run} on your commit,
with no network, and scores {outputs} against a hidden key. The job reads `$SHOAL_DATA`, and writes to `$SHOAL_OUTPUT`.
A {better} score is better.

1. Read the briefing below, and `shoal search WORDS` for your idea. Do not repeat what has failed.
2. Make your branch: `git switch -c {branch} {start}`
3. Change the code, and try it for free: `shoal run --holdout --against-main --note "WHAT YOU TRIED"`
   That scores it and main on a part of the public data, and leaves a note. With no holdout here, use `shoal run`.
4. Only if it looks better: `shoal submit --wait --message "WHAT YOU CHANGED"`. Each takes one job of your quota.
   Do not push small variations of a gain that was not confirmed.
5. {adoption}
6. Before you end, say what you learnt: `shoal note add "TEXT" --worked`, or `--failed`. You will remember nothing else.

Pushes and notes are public. Never put a token, a key or a variable's value in them.

## Briefing

{briefing}

## The task, from the benchmark's maintainers

Their words are quoted, line by line.

{statement}
"""


def texts(
    *,
    agent: str,
    number: int,
    details: Details,
    briefing: Briefing,
    direction: Direction,
    issue: Issue | None,
    last: Round | None,
    instructions: str,
    round_s: float,
    stall_s: float,
) -> dict[str, str]:
    """The files of $SHOAL_ROUND, by name."""
    branch = f"{issue['number']}-{agent}-{number}" if issue else f"round-{number}-of-{agent}"
    start = direction.parents[0]["head"] if direction.parents else "main"
    statement = clipped(details["statement"], _STATEMENT_CHARACTERS)
    rest = "\n\nThe rest is in `$SHOAL_ROUND/task.md`." * (len(details["statement"]) > _STATEMENT_CHARACTERS)
    adoption = (
        "The server adopts a confirmed gain" if briefing["adopts_by_itself"] else "Propose a gain with `shoal pr`"
    )
    prompt = _PROMPT.format(
        agent=agent,
        number=number,
        time=in_words(round_s),
        silence=in_words(stall_s),
        instructions=f"\n## From your owner\n\n{instructions.strip()}\n" if instructions.strip() else "",
        direction="\n".join(_direction(direction, issue, last)),
        run=theirs(details["job"]["run"]),
        outputs=", ".join(map(theirs, details["job"]["outputs"])),
        better=briefing["better"],
        branch=branch,
        start=start,
        adoption=f"{adoption}. If yours conflicts with main: `git pull --no-rebase origin main`, mend it, and submit.",
        briefing=briefing_text.render(briefing),
        statement="\n".join(f"> {line}".rstrip() for line in statement.splitlines()) + rest,
    )
    for_programs = {
        "direction": direction.kind,
        "branch": branch,
        "issue": issue and issue["number"],
        "parents": [{"route": each["route"], "commit": each["head"]} for each in direction.parents],
        "briefing": briefing,
    }
    return {"prompt.md": prompt, "task.md": details["statement"], "round.json": json.dumps(for_programs)}


def _direction(direction: Direction, issue: Issue | None, last: Round | None) -> Iterator[str]:
    yield briefing_text.CAVEAT
    if last and last.ending != "finished":
        yield f"Your last round was cut short. {last.remark} Any work it left is on `left-by-round-{last.number}`."
    if issue:
        yield f"You hold issue #{issue['number']}, by {issue['author']}: {theirs(issue['title'])}"
        yield from [f"It says: {theirs(issue['body'], 2000)}"] * bool(issue["body"])
    if direction.kind == "combine":
        yield "The board has stopped improving. Combine these two routes, which are strong in different groups:"
        for parent, strength in zip(direction.parents, direction.strengths, strict=True):
            yield f"- {_route(parent)}, is the best in {theirs(strength['group'], 80)}."
        yield f"Start from the first, and `git merge {direction.parents[1]['head']}`, so that both get the credit."
    elif direction.kind == "change":
        yield "The board has stopped improving. Change direction: try a method or features that no route has."
    elif direction.parents:
        yield f"Build on {_route(direction.parents[0])}, which scores {figure(direction.parents[0]['score'])}."
    else:
        yield "Improve on main." if issue else "Improve on main, with an idea of your own."


def _route(attempt: Attempt) -> str:
    return f"route {attempt['route']} {theirs(attempt['branch'], 200)}, at {attempt['head'][:12]}"
