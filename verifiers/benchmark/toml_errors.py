"""pydantic's findings about a benchmark.toml, in the words of the person who wrote the file."""

import re

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from verifiers.text import clipped, quoted, suggestion

_EXPECTED = {
    "bool_type": "true or false",
    "dict_type": "a table",
    "finite_number": "a finite number",
    "float_type": "a number",
    "int_type": "a whole number",
    "list_type": "a list in square brackets",
    "model_attributes_type": "a table",
    "model_type": "a table",
    "string_type": "text in quotes",
}


def explain(error: ValidationError) -> str:
    """One line for each of the first mistakes."""
    return "\n".join(_sentence(details) for details in error.errors()[:20])


def explain_syntax(error: Exception, text: str) -> str:
    """Quoting the line shows what an editor hides, such as a no-break space pasted from a web page."""
    sentence = f"benchmark.toml is not valid TOML: {error}."
    if place := re.search(r"\(at line (\d+), column \d+\)$", str(error)):
        line = text.split("\n")[int(place[1]) - 1]
        return f"{sentence} The line is {clipped(line)!a}."
    return sentence


def _sentence(details: ErrorDetails) -> str:
    place = _place(details["loc"])
    return f"benchmark.toml{place and ', '}{place}: {_cause(details)}"


def _place(location: tuple[int | str, ...]) -> str:
    # Inside a table that has several kinds, pydantic puts the kind after the table's name.
    steps = location[:1] + location[2:] if location[:1] in (("verifier",), ("prepare",)) else location
    return "".join(f" #{step + 1}" if isinstance(step, int) else f".{clipped(step)}" for step in steps).lstrip(".")


def _cause(details: ErrorDetails) -> str:
    kind, context = details["type"], details.get("ctx", {})
    if kind == "value_error":
        return str(context["error"])
    if kind == "missing":
        return "This key is required."
    if kind == "union_tag_not_found":
        return "The key 'kind' is required."
    if kind == "union_tag_invalid":
        known = [tag.strip("' ") for tag in context["expected_tags"].split(",")]
        return f"Unknown kind {quoted(context['tag'])}. {suggestion(context['tag'], known)}"
    if kind in _EXPECTED:
        return f"Must be {_EXPECTED[kind]}, not {clipped(repr(details['input']))}."
    return f"{details['msg']}; found {clipped(repr(details['input']))}."
