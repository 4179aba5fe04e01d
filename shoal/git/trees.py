"""A commit's folders and files."""

import codecs
import io
from collections.abc import AsyncIterator
from dataclasses import dataclass

from shoal.git import bounded
from shoal.git.bounded import KB, MB, object_id
from shoal.git.repository import Repository
from verifiers.readers.decoding import encoding_of

ENTRIES = 1000
FILE_BYTES = 512 * KB
PATH_CHARACTERS = 4096

_KINDS = {"040000": "folder", "120000": "symlink", "160000": "submodule"}


@dataclass(frozen=True)
class Entry:
    path: str
    kind: str  # folder, file, symlink or submodule
    id: str
    size: int | None = None
    executable: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    cut: bool


@dataclass(frozen=True)
class Content:
    # None for a binary file.
    text: str | None
    cut: bool = False
    # Some bytes were not text in the file's encoding, and became U+FFFD.
    lossy: bool = False


def addressable(path: str) -> bool:
    """Whether an address can name this path. U+FFFD stands for bytes that were not UTF-8."""
    odd = {"", ".", ".."} & set(path.split("/")) or {"\0", "\n", "\ufffd"} & set(path)
    return not odd and len(path) <= PATH_CHARACTERS


def find(repository: Repository, commit: str, path: str) -> Entry | None:
    if not path:
        return Entry("", "folder", object_id(commit))
    if not addressable(path):
        return None
    output = bounded.read(repository, "ls-tree", "-z", "--long", object_id(commit), "--", path, limit=64 * KB)
    return next((entry for entry in map(_entry, output.records(b"\0")) if entry.path == path), None)


def listing(repository: Repository, folder: Entry) -> Listing:
    """Folders first, then by name."""
    output = bounded.read(repository, "ls-tree", "-z", "--long", object_id(folder.id), limit=2 * MB)
    entries = [_entry(record, f"{folder.path}/" if folder.path else "") for record in output.records(b"\0")]
    entries.sort(key=lambda entry: (entry.kind != "folder", entry.path.casefold()))
    return Listing(entries[:ENTRIES], cut=output.cut or len(entries) > ENTRIES)


def content(repository: Repository, file: Entry) -> Content:
    output = bounded.read(repository, "cat-file", "blob", object_id(file.id), limit=FILE_BYTES)
    if (encoding := encoding_of(io.BytesIO(output.data), unicode_only=True)) is None:
        return Content(None)
    decoder = codecs.getincrementaldecoder(encoding)
    try:
        # A character that the cut splits is left out; it is no fault of the file's.
        text, lossy = decoder().decode(output.data, final=not output.cut), False
    except UnicodeDecodeError:
        text, lossy = output.data.decode(encoding, errors="replace"), True
    return Content(None) if "\0" in text else Content(text, output.cut, lossy)


def whole_content(repository: Repository, file: Entry) -> AsyncIterator[bytes]:
    return bounded.stream(repository, "cat-file", "blob", object_id(file.id))


def _entry(record: bytes, prefix: str = "") -> Entry:
    facts, _, name = record.decode(errors="replace").partition("\t")
    mode, _, sha, size = facts.split()
    return Entry(prefix + name, _KINDS.get(mode, "file"), sha, int(size) if size.isdigit() else None, mode == "100755")
