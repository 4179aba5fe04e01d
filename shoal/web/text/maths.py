"""LaTeX as MathML that holds nothing but mathematics."""

import re
from html import escape, unescape
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import Converter

CHARACTERS = 4000
DEPTH = 40
GROUPS = 4000

TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mpadded", "mphantom", "menclose"),
    *("mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"),
    *("mmultiscripts", "mprescripts", "none", "mtable", "mtr", "mtd"),
}
_WORDS = {
    *("display", "displaystyle", "mathvariant", "accent", "accentunder", "notation", "columnalign"),
    *("fence", "form", "stretchy", "separator", "largeop", "movablelimits"),
}
_LENGTHS = {"width", "lspace", "rspace", "minsize", "maxsize", "linethickness", "scriptlevel"}
ATTRIBUTES = _WORDS | _LENGTHS

# Small and not negative, so that a formula can't cover the page around it.
_LENGTH = re.compile(r"[0-4](\.\d+)?(em|ex|pt|px)?")
# A few macros that call each other expand without bound.
_DEFINITION = re.compile(r"\\((re)?new(command|environment)|providecommand|[gex]?def|let|DeclareMathOperator)(?![a-z])")
_ENTITY = re.compile(r"&#x[0-9A-Fa-f]{1,6};")
# latex2mathml knows these only by the name of the environment that looks the same.
_ALIGNED = re.compile(r"\\(begin|end)\{aligned\}")
# It is the one standard operator that latex2mathml lacks.
_ARG = re.compile(r"\\arg(?![a-zA-Z])")


class _Bounded(Converter):
    """Some commands convert their argument twice, so that nesting them doubles the work at each level."""

    groups = 0

    def _convert_group(self, *arguments: Any, **options: Any) -> None:
        self.groups += 1
        if self.groups > GROUPS:
            raise OverflowError
        super()._convert_group(*arguments, **options)


def mathml(source: str, *, block: bool) -> str | None:
    """None for a formula that is malformed, too long, too deep, or defines macros."""
    if len(source) > CHARACTERS or _DEFINITION.search(source):
        return None
    known = _ARG.sub(r"\\operatorname{arg}\\,", _ALIGNED.sub(r"\\\1{align*}", source))
    try:
        converter = _Bounded(display="block" if block else "inline")
        return _written(converter.convert_to_element(known), 0)
    except Exception:  # The converter's errors share no base, and bad input also raises built-in ones.
        return None


def _written(element: Element, depth: int) -> str:
    # The converter's own writer unescapes everything, which would turn \text{<b>} into a tag.
    text = _ENTITY.sub(lambda entity: unescape(entity[0]), element.text or "")
    unknown_command = element.tag == "mi" and re.match(r"\\[a-zA-Z]", text)
    if depth > DEPTH or element.tag not in TAGS or unknown_command:
        raise ValueError(element.tag)
    attributes = "".join(
        f' {name}="{escape(value)}"'
        for name, value in element.items()
        if name in _WORDS or (name in _LENGTHS and _LENGTH.fullmatch(value))
    )
    children = "".join(_written(child, depth + 1) for child in element)
    return f"<{element.tag}{attributes}>{escape(text)}{children}</{element.tag}>"
