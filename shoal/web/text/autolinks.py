"""Links that Markdown's author did not spell out: bare addresses, issue numbers and commit ids."""

import re
from collections.abc import Iterator

from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_SCHEME = re.compile(r"(?<![A-Za-z0-9])https?\Z")
_REST = re.compile(r"://[^\W_][^\s<>`\"]{0,2000}")
_COMMIT = r"[0-9a-f]{40}|(?=[a-f]*[0-9])(?=[0-9]*[a-f])[0-9a-f]{7,39}"
_REFERENCE = re.compile(rf"(?<![\w/#&-])(?:#(?P<issue>[1-9][0-9]{{0,8}})|(?<!\.)(?:{_COMMIT}))(?![\w-]|[./]\w)")


def bare_address(state: StateInline, silent: bool) -> bool:
    """An inline rule. The parser stops at the colon, with the scheme among the text that it has passed."""
    if silent or state.linkLevel or not (rest := _REST.match(state.src, state.pos, state.posMax)):
        return False
    if not (scheme := _SCHEME.search(state.pending[-6:])):
        return False
    tail = _without_punctuation(rest[0])
    state.pending = state.pending.removesuffix(scheme[0])
    state.push("link_open", "a", 1).attrs = {"href": state.md.normalizeLink(scheme[0] + tail)}
    state.push("text", "", 0).content = scheme[0] + tail
    state.push("link_close", "a", -1)
    state.pos += len(tail)
    return True


def _without_punctuation(address: str) -> str:
    while True:
        last = address[-1]
        opening = {")": "(", "]": "["}.get(last)
        if last not in ".,:;!?'*_~" and not (opening and address.count(last) > address.count(opening)):
            return address
        address = address[:-1]


def link(address: str, content: Token) -> list[Token]:
    return [Token("link_open", "a", 1, attrs={"href": address}), content, Token("link_close", "a", -1)]


def text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def with_references(token: Token, base: str) -> Iterator[Token]:
    if token.type == "code_inline" and re.fullmatch(_COMMIT, token.content):
        yield from link(f"{base}commit/{token.content}/", token)
    elif token.type == "text":
        position = 0
        for found in _REFERENCE.finditer(token.content):
            yield text(token.content[position : found.start()])
            path = f"issues/{found['issue']}/" if found["issue"] else f"commit/{found[0]}/"
            yield from link(base + path, text(found[0]))
            position = found.end()
        yield text(token.content[position:])
    else:
        yield token
