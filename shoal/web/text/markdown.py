"""Strangers' Markdown as HTML that is safe to show, in bounded time."""

import hashlib
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from typing import Any
from urllib.parse import urljoin

import nh3
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

from shoal.web.text import autolinks, formatting, maths
from shoal.web.text.highlight import Highlighter

SECONDS = 2.0
_LINK_CHARACTERS = 1_000_000
_NESTING = 30
_SHORT = 4096
# Short texts may go past a page's allowance, so that somebody's long ones do not spoil everyone else's.
_SHORT_SHARE = 1.5
_HTML_CHARACTERS = 2_000_000
# A longer formula in a line gets a box that scrolls.
_FITS_A_PHONE = 24
_NAMES = re.compile(r"((?<=[\w)\]])\$[^\W\d_]|\$[^\W\d_]{3})[^$]{0,4000}\$[^\W\d_]")


class _TooCostly(Exception):
    pass


@dataclass
class _Rendering:
    base: str | None
    top: int
    folder: str
    # Processor time, so that a busy server formats the same texts as an idle one.
    began: float = field(default_factory=time.thread_time)
    highlighter: Highlighter = field(default_factory=Highlighter)
    link_characters: int = 0

    @property
    def seconds(self) -> float:
        return time.thread_time() - self.began + self.highlighter.seconds

    @property
    def is_late(self) -> bool:
        return self.seconds > SECONDS


def render(text: str, *, base: str | None = None, top: int = 2, folder: str = "") -> SafeString:
    """The highest heading becomes h`top`. With `base`, a benchmark's address, issue numbers and commit ids link.

    Relative links start from the address `folder`.
    """
    text, spent = text.removeprefix("\ufeff").encode(errors="replace").decode(), formatting.spending()
    html = _within_allowance(text, _Rendering(base, top, folder), spent)
    spent.characters += len(html)
    return SafeString(html)


def _within_allowance(text: str, rendering: _Rendering, spent: formatting.Spending) -> str:
    share = _SHORT_SHARE if len(text) <= _SHORT else 1
    if spent.characters > share * formatting.PAGE_CHARACTERS:
        if spent.characters > _SHORT_SHARE * formatting.PAGE_CHARACTERS and len(text) > _SHORT:
            return _as_written(text[:_SHORT], "This page is full, so only the start is shown. The API has all of it.")
        return _as_written(text, "This page is full, so this text is shown as written.")
    key = hashlib.sha256(f"{(rendering.base, rendering.top, rendering.folder)}{text}".encode()).digest()
    with _kept_lock:
        html = _kept.get(key)
    if html is None:
        if spent.seconds > share * formatting.PAGE_SECONDS:
            return _as_written(text, "This text is not formatted yet. Each load of the page formats more.")
        html = _formatted(text, rendering)
        with _kept_lock:
            _kept[key] = html
        spent.seconds += rendering.seconds
    return html


def _formatted(text: str, rendering: _Rendering) -> str:
    with suppress(_TooCostly, RecursionError):
        if len(html := _parser.render(text, {"rendering": rendering})) <= _HTML_CHARACTERS:
            return _cleaner.clean(html)
    return _as_written(text, "This text is too long or intricate to format, so it is shown as written.")


def _as_written(text: str, note: str) -> str:
    return f'<p><em>{note}</em></p><pre class="as-written">{escape(text, quote=False)}</pre>'


_kept, _kept_lock = formatting.new_cache(), threading.Lock()


def _watch_the_time(state: Any, *_: object) -> bool:
    """A rule that matches nothing. It comes first, so the parser calls it at every step."""
    if state.env["rendering"].is_late:
        raise _TooCostly
    return False


def _adapt(state: StateCore) -> None:
    rendering = state.env["rendering"]
    _shift_headings(state.tokens, rendering.top)
    for token in state.tokens:
        _watch_the_time(state)
        # The parser silently drops whatever lies deeper.
        if token.nesting == 1 and token.level + 1 >= _NESTING:
            raise _TooCostly
        if alignment := token.attrs.pop("style", None):
            token.attrs["class"] = str(alignment).replace("text-align:", "align-")
        if token.children:
            token.children = list(_linked(token.children, rendering))


def _shift_headings(tokens: list[Token], top: int) -> None:
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    highest = min((int(token.tag[1]) for token in headings), default=top)
    for token in headings:
        token.tag = f"h{min(6, int(token.tag[1]) - highest + top)}"


def _linked(tokens: list[Token], rendering: _Rendering) -> Iterator[Token]:
    depth = 0
    for token in tokens:
        # One long address, defined once, can be used thousands of times.
        rendering.link_characters += sum(len(str(value)) for value in token.attrs.values())
        if rendering.link_characters > _LINK_CHARACTERS:
            raise _TooCostly
        depth += {"link_open": 1, "link_close": -1}.get(token.type, 0)
        for name in token.attrs.keys() & {"href", "src"}:
            token.attrs[name] = _resolved(str(token.attrs[name]), rendering.folder)
        if token.type == "image":
            address = str(token.attrs["src"])
            label = autolinks.text("".join(child.content for child in token.children or ()) or address)
            yield from [label] if depth else autolinks.link(address, label)
        elif rendering.base and not depth:
            yield from autolinks.with_references(token, rendering.base)
        else:
            yield token


def _resolved(address: str, folder: str) -> str:
    is_relative = address[:1] not in ("", "/", "#") and ":" not in address
    return urljoin(folder, address) if is_relative else address


def _code(_: object, tokens: Sequence[Token], index: int, options: object, env: dict[str, _Rendering]) -> str:
    token = tokens[index]
    language = next(iter(token.info.split()), "")
    if language == "math":
        return _formula(_, tokens, index, options, env)
    rendering, source = env["rendering"], token.content.removesuffix("\n").split("\n")
    lines = rendering.highlighter.lines(source, language="" if rendering.is_late else language)
    return '<pre tabindex="0"><code>' + "\n".join(lines) + "</code></pre>\n"


def _formula(_: object, tokens: Sequence[Token], index: int, options: object, env: dict[str, _Rendering]) -> str:
    token = tokens[index]
    source, block = token.content.strip(), token.type != "math_inline"
    html = None if env["rendering"].is_late else maths.mathml(source, block=block)
    scrolls = block or (html and len(source) > _FITS_A_PHONE)
    html = html or f"<code>{escape(token.markup + source + token.markup)}</code>"
    # A span, since $$…$$ may stand inside a paragraph.
    if scrolls:
        return f'<span class="maths{"" if block else " inline"}" tabindex="0">{html}</span>'
    return html


def _dollar_of_code(state: StateInline, silent: bool) -> bool:
    """In `df$gene and df$score`, or `$HOME/$NAME`, each dollar begins a name, and none ends a formula."""
    if not _NAMES.match(state.src, state.pos):
        return False
    if not silent:
        state.pending += "$"
    state.pos += 1
    return True


def _make_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _NESTING}).enable(["table", "strikethrough"])
    dollarmath_plugin(
        parser, allow_labels=False, allow_space=False, allow_digits=False, allow_blank_lines=False, double_inline=True
    )
    parser.block.ruler.before("table", "time", _watch_the_time, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.inline.ruler.before("text", "time", _watch_the_time)
    parser.inline.ruler.before("math_inline", "dollar_of_code", _dollar_of_code)
    parser.inline.ruler.after("text", "bare_address", autolinks.bare_address)
    # Before escapes are joined to the text around them, so that \#12 stays text.
    parser.core.ruler.before("text_join", "adapt", _adapt)
    for name in ("fence", "code_block"):
        parser.add_render_rule(name, _code)
    for name in ("math_inline", "math_inline_double", "math_block"):
        parser.add_render_rule(name, _formula)
    scrolling = '<div class="scroll" tabindex="0" role="group" aria-label="Table">'
    parser.add_render_rule("table_open", lambda *_: f"{scrolling}<table>\n")
    parser.add_render_rule("table_close", lambda *_: "</table></div>\n")
    return parser


_parser = _make_parser()

# The parser escapes what it is given. This is the second line of defence, should it or a plugin ever slip.
_cleaner = nh3.Cleaner(
    tags={
        *("p", "br", "hr", "blockquote", "ul", "ol", "li", "h1", "h2", "h3", "h4", "h5", "h6", "div", "span"),
        *("a", "em", "strong", "s", "code", "pre", "table", "thead", "tbody", "tr", "th", "td"),
        *maths.TAGS,
    },
    attributes={
        "a": {"href", "title"},
        "ol": {"start"},
        "div": {"class", "tabindex", "role", "aria-label"},
        **{tag: {"class", "tabindex"} for tag in ("span", "pre", "th", "td")},
        **dict.fromkeys(maths.TAGS, maths.ATTRIBUTES),
    },
    url_schemes={"http", "https", "mailto"},
    link_rel="nofollow ugc noopener",
)
