"""The Virtual Cell Challenge's .vcc file: a tar that holds an h5ad file, compressed with Zstandard.

Members are read as streams. None is ever extracted under its own name, so no path or link in the archive is followed.
"""

import errno
import io
import json
import os
import shutil
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from verifiers.errors import Unreadable
from verifiers.text import quoted

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["META", "PREDICTION", "unpack", "zstd"]

PREDICTION, META = "pred.h5ad.zst", "meta.json"
MAX_MEMBERS = 16
MAX_META_BYTES = 1 << 16
# 128 MiB, the most that the zstd command unpacks unless it is told otherwise.
MAX_WINDOW_LOG = 27

_MAX_HEADER_BYTES = 1 << 16
# Earlier releases of the Challenge's packer wrote a watermark. The tar of macOS adds a "._" twin to each member.
_IGNORED = {"watermark.txt", *(f"._{name}" for name in (PREDICTION, META, "watermark.txt", ""))}
_PIECE = 1 << 20
_ROOM_LEFT = 1 << 28
_AGAIN = "Pack it again."


class _Archive(io.BufferedReader):
    """tarfile reads a header whole, whatever size it declares. This gives it so many bytes, until `allowance` goes."""

    allowance: int | None = _MAX_HEADER_BYTES

    def read(self, size: int | None = -1, /) -> bytes:
        if self.allowance is not None:
            if size is None or not 0 <= size <= self.allowance:
                raise tarfile.ReadError(f"its headers take more than {_MAX_HEADER_BYTES >> 10} KiB")
            self.allowance -= size
        return super().read(size)


def unpack(path: Path, name: str, target: IO[bytes], max_bytes: int) -> None:
    """Write the h5ad file that the archive at `path` holds to `target`. Raises Unreadable.

    A full disk is not the file's fault, and raises OSError.
    """
    with _Archive(io.FileIO(path)) as file:
        archive, members = _listed(file, name)
        file.allowance = None
        if META in members:
            _check_meta(archive, members[META], name)
        for piece in _pieces(archive, members[PREDICTION], name):
            if target.tell() + len(piece) > max_bytes:
                raise Unreadable(f"{name} unpacks to more than the limit of {max_bytes >> 20:,} MiB.")
            if shutil.disk_usage(target.name).free < _ROOM_LEFT:
                raise OSError(errno.ENOSPC, f"There is no room to unpack {name}. Free some, or set TMPDIR", target.name)
            target.write(piece)
    target.flush()


def _listed(file: _Archive, name: str) -> tuple[tarfile.TarFile, dict[str, tarfile.TarInfo]]:
    size, members = os.fstat(file.fileno()).st_size, dict[str, tarfile.TarInfo]()
    truncated = Unreadable(f"{name} is truncated, at {size:,} bytes. Copy or pack it again, to its end.")
    try:
        archive = tarfile.TarFile(fileobj=file)
        for count, member in enumerate(archive, 1):
            if count > MAX_MEMBERS:
                raise Unreadable(f"{name} has more than {MAX_MEMBERS} members. {_what_it_holds()}")
            if (own := _name_of(member, name)) in members:
                raise Unreadable(f"{name} holds {own} twice. {_AGAIN}")
            if not 0 <= member.size <= size - member.offset_data:
                raise truncated
            members |= {own: member} if own else {}
        # At a header that is cut or damaged, tarfile stops as it does at the archive's end.
        file.seek(archive.offset)
        after = file.read(tarfile.BLOCKSIZE)
    except (tarfile.TarError, ValueError, OverflowError, RecursionError) as error:
        if file.tell() >= size:
            raise truncated from error
        raise Unreadable(f"{name} is a damaged tar archive ({error}). {_AGAIN}") from error
    if len(after) < tarfile.BLOCKSIZE and (any(after) or PREDICTION not in members):
        raise truncated
    if any(after):
        raise Unreadable(f"{name} is a damaged tar archive (a header has a bad checksum). {_AGAIN}")
    if PREDICTION not in members:
        raise Unreadable(f"{name} is a tar archive with no {PREDICTION}. {_what_it_holds()}")
    return archive, members


def _name_of(member: tarfile.TarInfo, name: str) -> str:
    """Empty for a member that means nothing."""
    own = member.name.removeprefix("./")
    if own == "." and member.isdir():
        return ""
    if own not in (PREDICTION, META, *_IGNORED):
        raise Unreadable(f"{name} is a tar archive that holds {quoted(member.name)}. {_what_it_holds()}")
    if not member.isreg() or member.issparse():
        what = "a link" if member.issym() or member.islnk() else "something other than a regular file"
        raise Unreadable(f"{name} has {what} as {own}. That is refused: pack the file itself.")
    return "" if own in _IGNORED else own


def _what_it_holds() -> str:
    return f"A .vcc file holds just {PREDICTION} and {META}, in no folder. `shoal vcc` writes one."


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    content = archive.extractfile(member)
    assert content is not None
    return content


def _check_meta(archive: tarfile.TarFile, member: tarfile.TarInfo, name: str) -> None:
    """No score depends on what it says. Damage there shows that the file is not what its packer wrote."""
    if member.size > MAX_META_BYTES:
        raise Unreadable(f"The {META} of {name} is larger than the limit of {MAX_META_BYTES >> 10} KiB.")
    try:
        meta = json.loads(_content(archive, member).read())
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"The {META} of {name} is not JSON ({error}). {_AGAIN}") from error
    if not isinstance(meta, dict):
        raise Unreadable(f"The {META} of {name} is not a JSON object. {_AGAIN}")


def _pieces(archive: tarfile.TarFile, member: tarfile.TarInfo, name: str) -> Iterator[bytes]:
    what = f"The {PREDICTION} of {name}"
    if not member.size:
        raise Unreadable(f"{what} is empty. {_AGAIN}")
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: MAX_WINDOW_LOG}
    try:
        with zstd.ZstdFile(_content(archive, member), options=options) as packed:
            while piece := packed.read(_PIECE):
                yield piece
    except EOFError as error:
        raise Unreadable(f"{what} is truncated: its Zstandard stream has no end. {_AGAIN}") from error
    except zstd.ZstdError as error:
        cause = str(error).rpartition(": ")[2]
        if "too much memory" in cause:
            window = f"{1 << MAX_WINDOW_LOG - 20} MiB"
            raise Unreadable(f"{what} needs a window of more than {window}. Compress it without --long.") from error
        raise Unreadable(f"{what} is damaged, or not compressed with Zstandard ({cause}). {_AGAIN}") from error
