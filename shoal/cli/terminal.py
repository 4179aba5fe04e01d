"""What every command prints with. Text from users passes through here, so that it cannot drive the terminal."""

import json
import re
import sys
from typing import Any, NoReturn

import typer

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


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


def fail(message: object, status: int = 1) -> NoReturn:
    note(f"Error: {message}")
    raise typer.Exit(status)
