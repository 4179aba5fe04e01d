"""A benchmark's credit and licence are Markdown. A paragraph of a paper and a file of metadata take plain words."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token


def plain_text(markdown: str) -> str:
    """On one line. A link's address follows its words."""
    blocks = MarkdownIt("commonmark", {"html": False}).parse(markdown)
    texts = ("".join(_words(block.children)) if block.children else block.content for block in blocks)
    return " ".join(" ".join(texts).split())


def _words(tokens: list[Token]) -> Iterator[str]:
    address = ""
    for token in tokens:
        if token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
        yield {"link_close": address, "softbreak": " ", "hardbreak": " "}.get(token.type, token.content)
