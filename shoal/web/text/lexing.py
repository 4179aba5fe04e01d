"""Pygments, as a program that answers one JSON line with another.

Some lexers take hours on unlucky text, inside one regular expression that holds the interpreter's lock. Only a signal
interrupts that, and only a main thread gets signals, so this runs in a process of its own.
"""

import json
import signal
import sys
from functools import lru_cache
from html import escape
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
from pygments.token import Token, _TokenType, is_token_subtype
from pygments.util import ClassNotFound

# The first that fits a token names its class in the stylesheet.
_STYLES = {
    "comment": (Token.Comment,),
    "string": (Token.String,),
    "constant": (Token.Literal, Token.Keyword.Constant, Token.Name.Builtin, Token.Name.Constant, Token.Name.Attribute),
    "keyword": (Token.Keyword, Token.Operator.Word, Token.Generic.Deleted),
    "name": (Token.Name.Function, Token.Name.Class, Token.Name.Decorator, Token.Name.Exception),
    "tag": (Token.Name.Tag, Token.Generic.Inserted),
    "heading": (Token.Generic.Heading, Token.Generic.Subheading, Token.Generic.Prompt),
}


@lru_cache(maxsize=512)
def _lexer(language: str, filename: str) -> Lexer | None:
    try:
        kind = find_lexer_class_by_name(language) if language else find_lexer_class_for_filename(filename)
    except ClassNotFound:
        return None
    return kind(stripnl=False) if kind else None


@lru_cache(maxsize=512)
def _style(token: _TokenType) -> str:
    return next((style for style, kinds in _STYLES.items() if any(is_token_subtype(token, kind) for kind in kinds)), "")


def _lines(lexer: Lexer, text: str) -> list[str] | None:
    tokens = list(lexer.get_tokens(text + "\n"))
    # A lexer may drop or rewrite text, and a reader must see what the file holds.
    if "".join(value for _, value in tokens) != text + "\n":
        return None
    lines: list[list[str]] = [[]]
    for style, run in groupby(tokens, key=lambda token: _style(token[0])):
        for index, part in enumerate(escape("".join(value for _, value in run)).split("\n")):
            if index:
                lines.append([])
            lines[-1].append(f'<span class="tok-{style}">{part}</span>' if style and part else part)
    return ["".join(line) for line in lines[:-1]]


def _answer(text: str, language: str, filename: str, seconds: float) -> list[str] | None:
    try:
        lexer = _lexer(language, filename)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            return _lines(lexer, text) if lexer else None
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except Exception:  # Whatever stops a lexer, the text can still be shown plain.
        return None


def _interrupt(*_: object) -> None:
    raise TimeoutError


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, _interrupt)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for request in sys.stdin:
        print(json.dumps(_answer(*json.loads(request))), flush=True)
