"""TOML from strangers. The parser's cost grows with the square of a key's length, so the shape is bounded first."""

import re
import tomllib
from typing import Any

DEPTH = 16
ENTRIES = 50_000
WORD_CHARACTERS = 500

# No closing quote is required, so nothing is scanned twice. The parser reports a string that is left open.
_STRING_OR_COMMENT = re.compile(
    r'"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"{0,5}'
    r"|'''.*?(?:'{3,5}|\Z)"
    r'|"(?:[^"\\\n]+|\\.)*"?'
    r"|'[^'\n]*'?"
    r"|#[^\n]*",
    re.DOTALL,
)
_PIECE = re.compile(r"[\[\]{}=,]|[^\[\]{}=,\n]+")


def parse(text: str) -> dict[str, Any]:
    """Raises ValueError, with a clause that says what is wrong and on which line."""
    _require_modest(_STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text))
    return tomllib.loads(text)


def _require_modest(skeleton: str) -> None:
    depth = entries = 0
    for found in _PIECE.finditer(skeleton):
        piece = found[0]
        dots = piece.count(".")
        depth += (piece in ("[", "{")) - (piece in ("]", "}"))
        # Each dot of a key makes a table. A number has one dot, and makes none.
        entries += (piece in ("[", "{", "=", ",")) + max(0, dots - 1)
        if max(depth, dots + 1) > DEPTH:
            fault = f"Keys or lists are nested more than {DEPTH} deep"
        elif entries > ENTRIES:
            fault = f"There are more than {ENTRIES:,} keys and values"
        elif len(piece.strip()) > WORD_CHARACTERS:
            fault = f"A key or a number has more than {WORD_CHARACTERS} characters"
        else:
            continue
        line = skeleton.count("\n", 0, found.start()) + 1
        raise ValueError(f"{fault} (at line {line})")
