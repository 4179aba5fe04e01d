"""Telling a file's format from its content, under any name, and unpacking it if it is gzipped or a .vcc file."""

import gzip
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Literal

from verifiers.errors import Unreadable
from verifiers.readers.files import require_regular

Format = Literal["h5ad", "parquet", "text"]

_HDF5 = b"\x89HDF\r\n\x1a\n"
_GZIP = b"\x1f\x8b"
_ADVICE = "Save it as h5ad, CSV or Parquet."
_NOT_READ = {
    _GZIP: "gzipped twice",
    b"PK\x03\x04": "a zip archive, such as an Excel workbook (xlsx), npz or zipped Zarr",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (xls)",
    b"\x93NUMPY": "a NumPy array (npy), which names no genes or columns",
    **{bytes([0x80, protocol]): "a pickle" for protocol in range(2, 6)},
    **dict.fromkeys((b"X\n\0\0\0", b"RDX2\n", b"RDX3\n"), "an R data file (rds or RData)"),
    b"ARROW1": "a Feather file",
    b"%%MatrixMarket": "a Matrix Market file, which names no genes or columns",
    b"%PDF-": "a PDF",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"version https://git-lfs": "a Git LFS pointer, not the file that it stands for",
}


@contextmanager
def unpacked(path: Path, name: str, max_bytes: int, max_vcc_bytes: int = 0) -> Iterator[tuple[Path, Format]]:
    """A plain file with the content of `path`, and its format.

    Text and what is unpacked may take `max_bytes`. A .vcc file may take `max_vcc_bytes`, if that is given.
    """
    require_regular(path, name)
    with ExitStack() as temporary:

        def through(unpack: Callable[[Path, str, IO[bytes], int], None], most: int) -> Path:
            plain = temporary.enter_context(tempfile.NamedTemporaryFile(prefix="shoal-unpacked-"))
            unpack(path, name, plain, most)
            return Path(plain.name)

        if _head(path, name).startswith(_GZIP):
            path = through(_gunzip, max_bytes)
        if _is_tar(_head(path, name)):
            from verifiers.readers import vcc

            path = through(vcc.unpack, max_vcc_bytes or max_bytes)
            if not _is_hdf5(_head(path, name)):
                raise Unreadable(f"The {vcc.PREDICTION} of {name} does not unpack to an h5ad file.")
        found = _format(path, name)
        if found == "text" and path.stat().st_size > max_bytes:
            raise Unreadable(f"{name} is larger than the limit of {max_bytes >> 20:,} MiB.")
        yield path, found


def _is_hdf5(head: bytes) -> bool:
    # HDF5 allows a block of the writer's own before its signature.
    return any(head.startswith(_HDF5, offset) for offset in (0, 512, 1024, 2048, 4096, 8192))


def _is_tar(head: bytes) -> bool:
    return head.startswith((b"ustar\0", b"ustar  \0"), 257) and not head.startswith((_HDF5, b"PAR1"))


def _head(path: Path, name: str) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(8200)
    except OSError as error:
        raise Unreadable(f"{name} cannot be read: {error.strerror}.") from error


def _format(path: Path, name: str) -> Format:
    head = _head(path, name)
    if not head:
        raise Unreadable(f"{name} is empty.")
    if _is_hdf5(head):
        return "h5ad"
    if head.startswith(b"PAR1\x15") or (head.startswith(b"PAR1") and b"\0" in head):
        return "parquet"
    for magic, what in _NOT_READ.items():
        if head.startswith(magic):
            raise Unreadable(f"{name} is {what}. {_ADVICE}")
    return "text"


def _gunzip(path: Path, name: str, target: IO[bytes], max_bytes: int) -> None:
    # The size that gzip declares wraps at 4 GiB and covers only its last member, so the bytes are counted.
    try:
        with gzip.open(path) as packed:
            while piece := packed.read(1 << 20):
                if target.tell() + len(piece) > max_bytes:
                    raise Unreadable(f"{name} unpacks to more than the limit of {max_bytes >> 20:,} MiB.")
                target.write(piece)
        target.flush()
    except EOFError as error:
        raise Unreadable(f"{name} is truncated: its gzip stream has no end. Write it again, and close it.") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise Unreadable(f"{name} is a damaged gzip file ({error}). Write it again.") from error
    except OSError as error:
        raise Unreadable(f"{name} cannot be unpacked: {error.strerror}. Save it without gzip.") from error
