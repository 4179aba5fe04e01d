"""CSV that a spreadsheet opens as it was meant."""

import csv
import io
import re
from collections.abc import Iterable


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    text.write("\ufeff")  # Without it, Excel takes UTF-8 for a legacy encoding.
    csv.writer(text).writerows(map(inert, row) for row in rows)
    return text.getvalue()


def inert(value: object) -> object:
    """Keep a spreadsheet from running text as a formula, also where it splits cells at semicolons."""
    if not isinstance(value, str):
        return value
    return re.sub(r"(\A|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", value)
