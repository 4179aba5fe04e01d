import gzip
import io
import shutil
import tarfile
from types import SimpleNamespace

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from verifiers.errors import Unreadable
from verifiers.readers.matrices import read_matrix
from verifiers.readers.matrix import Wanted
from verifiers.readers.outputs import find_outputs, name_for
from verifiers.readers.vcc import META, PREDICTION, zstd

COUNTS = np.random.default_rng(0).poisson(2, (6, 5)).astype(np.float32)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    path = tmp_path_factory.mktemp("vcc") / "pred.h5ad"
    obs = pd.DataFrame({"target_gene": list("AABBCC")}).rename(index=str)
    ad.AnnData(sparse.csr_matrix(COUNTS), obs=obs, var=pd.DataFrame(index=list("vwxyz"))).write_h5ad(path)
    return path.read_bytes()


def packed(content, **settings):
    options = {getattr(zstd.CompressionParameter, name): value for name, value in settings.items()}
    compressor = zstd.ZstdCompressor(options=options)
    return compressor.compress(content) + compressor.flush()


def tar(*members, **headers):
    """Each member is a name and its bytes, or a name, a type and what it links to."""
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content, *link in members:
            member = tarfile.TarInfo(name)
            member.pax_headers = headers
            if link:
                member.type, member.linkname, content = content, link[0], b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def usual(plain, meta=b'{"schema": 1}'):
    return tar((META, meta), (PREDICTION, packed(plain, checksum_flag=1)))


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 1]) + content[place:][1:]


def read(folder, content, **options):
    (folder / "p").write_bytes(content)
    return read_matrix(folder / "p", "p", Wanted(["prediction", "X"], ["target_gene"], **options))


FORMS = {
    "usual": usual,
    "with no meta": lambda plain: tar((PREDICTION, packed(plain))),
    "with a watermark": lambda plain: tar((PREDICTION, packed(plain)), ("watermark.txt", b"vcc-prep")),
    "of a folder, on macOS": lambda plain: tar(
        (".", tarfile.DIRTYPE, ""), (f"./._{PREDICTION}", b"\0\5"), (f"./{PREDICTION}", packed(plain))
    ),
    "in two frames": lambda plain: tar((PREDICTION, packed(plain[:999]) + packed(plain[999:]))),
    "with extended headers": lambda plain: tar((PREDICTION, packed(plain)), mtime="1.5"),
    "gzipped": lambda plain: gzip.compress(usual(plain)),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_vcc_file_is_read_by_its_content(plain, tmp_path, form):
    matrix = read(tmp_path, FORMS[form](plain))
    assert (matrix.values == COUNTS).all()
    assert (matrix.genes, matrix.columns) == (list("vwxyz"), {"target_gene": list("AABBCC")})


DAMAGE = [
    ("p is truncated, at 400 bytes", lambda plain: usual(plain)[:400]),
    ("p is truncated, at 1,024 bytes", lambda plain: usual(plain)[:1024]),
    ("p is truncated, at 1,200 bytes", lambda plain: usual(plain)[:1200]),
    ("p is truncated, at 2,000 bytes", lambda plain: usual(plain)[:2000]),
    (r"damaged tar archive \(bad checksum", lambda plain: flipped(usual(plain), 3)),
    ("a header has a bad checksum", lambda plain: flipped(usual(plain), 1027)),
    ("headers take more than 64 KiB", lambda plain: tar((PREDICTION, packed(plain)), comment="x" * 70_000)),
    ("with no pred.h5ad.zst", lambda plain: tar((META, b"{}"))),
    ("holds 'pred.h5ad'. A .vcc file holds just", lambda plain: tar(("pred.h5ad", plain))),
    ("holds '../pred.h5ad.zst'", lambda plain: tar((f"../{PREDICTION}", packed(plain)))),
    ("holds pred.h5ad.zst twice", lambda plain: tar(*[(PREDICTION, packed(plain))] * 2)),
    ("more than 16 members", lambda plain: tar(*[("watermark.txt", b"")] * 17)),
    ("has a link as pred.h5ad.zst", lambda plain: tar((PREDICTION, tarfile.SYMTYPE, "key.h5ad"))),
    ("has a link as pred.h5ad.zst", lambda plain: tar((META, b"{}"), (PREDICTION, tarfile.LNKTYPE, META))),
    ("other than a regular file", lambda plain: tar((PREDICTION, tarfile.FIFOTYPE, ""))),
    ("meta.json of p is not JSON", lambda plain: usual(plain, b'{"schema"')),
    ("meta.json of p is not JSON", lambda plain: usual(plain, b"[" * 60_000)),
    ("not a JSON object", lambda plain: usual(plain, b"[]")),
    ("larger than the limit of 64 KiB", lambda plain: usual(plain, b" " * 70_000)),
    ("pred.h5ad.zst of p is empty", lambda plain: tar((PREDICTION, b""))),
    ("Zstandard stream has no end", lambda plain: tar((PREDICTION, packed(plain)[:-9]))),
    ("doesn't match checksum", lambda plain: tar((PREDICTION, flipped(packed(plain, checksum_flag=1), -1)))),
    ("not compressed with Zstandard", lambda plain: tar((PREDICTION, plain))),
    ("window of more than 128 MiB", lambda plain: tar((PREDICTION, packed(plain, window_log=28)))),
    ("does not unpack to an h5ad file", lambda plain: tar((PREDICTION, packed(b"id,v\n0,1\n")))),
    ("p is truncated, at 3,000 bytes", lambda plain: usual(plain[:3000])),
    ("unpacks to more than the limit of 16 MiB", lambda plain: usual(plain + bytes(1 << 24))),
]


@pytest.mark.parametrize(("cause", "damage"), DAMAGE)
def test_a_damaged_vcc_file_is_refused_with_the_cause(plain, tmp_path, cause, damage):
    with pytest.raises(Unreadable, match=cause):
        read(tmp_path, damage(plain), max_values=1000)


def test_a_full_disk_is_not_the_files_fault(plain, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1 << 20))
    with pytest.raises(OSError, match="no room to unpack p"):
        read(tmp_path, usual(plain))


def test_a_vcc_file_stands_in_for_the_h5ad_file(tmp_path):
    (tmp_path / "prediction.vcc").touch()
    assert find_outputs(tmp_path, ["prediction.h5ad"], ["prediction.h5ad"]) == {"prediction.h5ad": "prediction.vcc"}
    assert name_for("pred.prep.vcc", ["prediction.h5ad"], ["prediction.h5ad"]) == "prediction.vcc"
    assert name_for("pred.prep.vcc", ["prediction.h5ad"], []) == "prediction.h5ad"
