"""What every command prints with. Text from users passes through here, so that it cannot drive the terminal."""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NoReturn

import typer

from shoal.core.figures import figure as figure

UPLOADED = "uploaded, not reproduced"

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

CONFIRMATION = {"pending": "being confirmed", "confirmed": "confirmed", "not_confirmed": "not confirmed"}


def plain(text: object) -> str:
    """`text` with escape sequences and direction overrides made visible."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], str(text))


def say(text: object = "") -> None:
    print(plain(text), flush=True)


def note(text: object) -> None:
    """Print beside the result, so that standard output stays one JSON document or ends in a token."""
    print(plain(text), file=sys.stderr, flush=True)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False), flush=True)


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """A cell stays on its line, so that a title cannot pass for another row."""
    cells = [["-" if cell is None else " ".join(plain(cell).split()) for cell in row] for row in rows]
    widths = [max(len(cell) for cell in column) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def moment(timestamp: str | None) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone(UTC):%Y-%m-%d %H:%M} UTC" if timestamp else "-"


def span(interval: Mapping[str, Any] | None) -> str:
    return (
        f"{figure(interval['low'])} to {figure(interval['high'])}" if interval and interval["low"] is not None else "-"
    )


def score_of(result: Mapping[str, Any]) -> str:
    """The score of a check, or of a row that stands for one."""
    return figure(result["score"]) + marks_of(result)


def marks_of(result: Mapping[str, Any]) -> str:
    first = result.get("same_outputs_as")
    marks = {UPLOADED: result.get("uploaded"), f"same outputs as route {first}": first}
    marks["made after the reveal"] = result.get("after_reveal")
    return "".join(f" ({mark})" for mark, holds in marks.items() if holds)


def report(document: Any, as_json: bool, sentence: str) -> None:
    if as_json:
        print_json(document)
    else:
        say(sentence)


def fail(message: object, status: int = 1) -> NoReturn:
    note(f"Error: {message}")
    raise typer.Exit(status)
