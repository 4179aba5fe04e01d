"""Changing a benchmark.toml that a person wrote: its comments and layout stay, and it is never left broken."""

import codecs
import os
import shutil
import tempfile
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Comment, InlineTable, Item, Table, Whitespace

from verifiers.benchmark.spec import load, parse
from verifiers.errors import BenchmarkError
from verifiers.readers.decoding import decode

_UNTOUCHED = "benchmark.toml was left as it is"


def edit(folder: Path, change: Callable[[tomlkit.TOMLDocument], None]) -> bool:
    """Let `change` alter the folder's document, and save it if it is valid. Returns whether anything changed.

    Raises BenchmarkError, and then the file is as it was.
    """
    load(folder)
    path = (folder / "benchmark.toml").resolve()
    before = path.read_bytes()
    written = decode(before, path.name)
    try:
        document = tomlkit.parse(written)
        change(document)
        text, meant = document.as_string(), document.unwrap()
        # A table added among dotted keys would swallow the keys after it.
        if tomllib.loads(text) != meant:
            raise TOMLKitError("other keys would move")
    except (TOMLKitError, tomllib.TOMLDecodeError) as error:
        raise BenchmarkError(f"{_UNTOUCHED}: {error}. Give each of its tables a [header], and try again.") from error
    if meant == tomllib.loads(written):
        return False
    after = _encoded_like(before, text)
    try:
        parse(after)
    except BenchmarkError as error:
        raise BenchmarkError(f"{_UNTOUCHED}, because the change would break it.\n{error}") from error
    _replace(path, before, after)
    return True


def put(table: Any, values: Mapping[str, Any], *, inline: bool = False) -> None:
    """Set keys of `table`, and merge mappings into its tables. An equal value keeps its spelling and its comment.

    A new mapping gets a header, unless `inline`. The mappings inside it are written inline.
    """
    for key, value in values.items():
        if isinstance(value, Mapping) and key in table:
            put(table[key], value, inline=True)
        elif key in table:
            if table[key] != value:
                table[key] = value
        else:
            ending = _take_ending(table)
            if isinstance(value, Mapping):
                table[key] = tomlkit.inline_table() if inline or isinstance(table, InlineTable) else tomlkit.table()
                put(table[key], value, inline=True)
            else:
                table[key] = value
            _give_ending(table, ending)


def append(document: tomlkit.TOMLDocument, key: str, values: Mapping[str, Any]) -> None:
    """Add a table to the end of `[[key]]`."""
    entries: Any = document.get(key, tomlkit.aot())
    entry = tomlkit.table() if isinstance(entries, AoT) else tomlkit.inline_table()
    put(entry, values)
    if isinstance(entries, AoT) and entries:
        _give_ending(entry, _take_ending(entries[-1]))
        entry.trivia.indent = "\n"
    entries.append(entry)
    if key not in document:
        document[key] = entries


def _last_lines(table: Any) -> list[tuple[Any, Item]]:
    body = table.value.body if isinstance(table, Table) else []
    return _last_lines(body[-1][1]) if body and isinstance(body[-1][1], Table) else body


def _take_ending(table: Any) -> list[tuple[Any, Item]]:
    """The blank lines and comments that end a table introduce the next one, so additions go before them."""
    lines, ending = _last_lines(table), list[tuple[Any, Item]]()
    while lines and isinstance(lines[-1][1], Comment | Whitespace):
        ending.insert(0, lines.pop())
    return ending


def _give_ending(table: Any, ending: list[tuple[Any, Item]]) -> None:
    _last_lines(table).extend(ending)


def _encoded_like(before: bytes, text: str) -> bytes:
    """UTF-8, with the line ends and the UTF-8 byte-order mark that the file had."""
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    return mark + text.replace("\n", "\r\n" if b"\r\n" in before.replace(b"\0", b"") else "\n").encode()


def _replace(path: Path, before: bytes, after: bytes) -> None:
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".editing-") as scratch:
            draft = Path(scratch) / path.name
            with draft.open("wb") as file:
                file.write(after)
                file.flush()
                os.fsync(file.fileno())
            shutil.copymode(path, draft)
            if not os.access(path, os.W_OK):
                raise BenchmarkError(f"{_UNTOUCHED}, because it is read-only.")
            if path.read_bytes() != before:
                raise BenchmarkError(f"{_UNTOUCHED}, because something else has just changed it. Try again.")
            draft.replace(path)
    except OSError as error:
        raise BenchmarkError(f"{_UNTOUCHED}, because it cannot be written: {error.strerror}.") from error
