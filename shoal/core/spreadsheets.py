"""Users' text in the cells of a CSV file."""

import re


def inert(value: object) -> object:
    """Keep a spreadsheet from running text as a formula, also where it splits cells at semicolons."""
    if not isinstance(value, str):
        return value
    return re.sub(r"(\A|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", value)
