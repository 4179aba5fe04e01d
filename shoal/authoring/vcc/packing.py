"""A .vcc file from a predicted matrix of any format, a block of cells at a time."""

import io
import json
import os
import shutil
import tarfile
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from shoal.authoring.making.source import renumbered
from shoal.authoring.vcc import labels
from shoal.authoring.vcc.bundle import CONTEXT, PERTURBATION, Bundle
from verifiers.errors import InvalidOutputs, blaming
from verifiers.matching import match_genes
from verifiers.readers import vcc
from verifiers.readers.matrices import open_matrix
from verifiers.readers.matrix import Positions, Source, Wanted
from verifiers.text import counted, quoted, some_quoted

# The Challenge's own limits.
MAX_CELLS = 400_000
MAX_STORED = 4_750_000_000
MAX_COUNTS = 1_000_000

_MAX_READ = 1 << 33


@dataclass(frozen=True)
class Packed:
    cells: int
    genes: int
    stored: int
    bytes: int
    notes: list[str]


def pack(path: Path, name: str, target: Path, naming: labels.Naming, bundle: Bundle | None) -> Packed:
    """`target` appears whole or not at all. Without a `bundle`, any genes and labels will do. Raises InvalidOutputs."""
    rows = [label[-1] for label in bundle.cells] if bundle else []
    wanted = Wanted.prediction(naming.columns(), bundle.genes if bundle else (), rows, _MAX_READ)
    # Beside the target, since the folder for temporary files is often too small.
    with tempfile.TemporaryDirectory(prefix=".packing-", dir=target.parent) as work:
        plain, draft = Path(work) / "pred.h5ad", Path(work) / "draft.vcc"
        with blaming(InvalidOutputs), open_matrix(path, name, wanted) as source:
            genes = bundle.genes if bundle else list(dict.fromkeys(source.genes))
            match = match_genes(source, genes)
            notes = [*source.warnings, *match.warnings]
            obs = labels.of_cells(source, naming, bundle, notes)
            _require_asked(obs, bundle)
            stored = _write_h5ad(plain, source, obs, genes, match.positions)
        meta: dict[str, Any] = {"schema": 1, "nnz": stored, "n_obs": len(obs), "n_vars": len(genes)}
        meta |= {"contexts": bundle.contexts if bundle else sorted(set(obs[CONTEXT]))} if CONTEXT in obs else {}
        meta |= {"panel_id": bundle.panel_id} if bundle and bundle.panel_id else {}
        _write_archive(draft, plain, meta)
        draft.replace(target)
    return Packed(len(obs), len(genes), stored, target.stat().st_size, notes)


def _require_asked(obs: pd.DataFrame, bundle: Bundle | None) -> None:
    if bundle and (problems := bundle.problems(Counter(zip(obs[CONTEXT], obs[PERTURBATION], strict=True)))):
        raise InvalidOutputs(*problems)
    if len(obs) > MAX_CELLS:
        raise InvalidOutputs(f"The prediction has {len(obs):,} cells, and the Challenge takes {MAX_CELLS:,} at most.")


def _write_h5ad(path: Path, source: Source, obs: pd.DataFrame, genes: list[str], places: Positions) -> int:
    """Return the number of values that it stores."""
    is_kept = np.isin(np.arange(len(source.index)), obs.index)
    order, lengths, stored = [], [], 0
    with h5py.File(path, "w") as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        matrix = file.create_group("X")
        matrix.attrs.update(
            {"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": (len(obs), len(genes))}
        )
        for part, dtype in (("data", np.float32), ("indices", np.int32)):
            matrix.create_dataset(part, (0,), dtype, maxshape=(None,), chunks=(1 << 16,))
        for rows, band in _bands(source):
            cells = np.arange(len(is_kept))[rows][is_kept[rows]]
            counts = band[is_kept[rows]][:, places]
            counts.eliminate_zeros()
            counts.sort_indices()
            _require_counts(source.name, counts, obs[PERTURBATION].loc[cells].to_numpy())
            if (stored := stored + counts.nnz) > MAX_STORED:
                raise InvalidOutputs(
                    f"{source.name} has more than the {MAX_STORED:,} non-zero values that are allowed."
                )
            for part in ("data", "indices"):
                matrix[part].resize((stored,))
                matrix[part][stored - counts.nnz :] = getattr(counts, part).astype(matrix[part].dtype)
            order.append(cells)
            lengths.append(np.diff(counts.indptr))
        obs, sizes = obs.loc[np.concatenate(order)], np.concatenate(lengths)
        if empty := sorted(set(obs[PERTURBATION]) - set(obs[PERTURBATION][sizes > 0])):
            raise InvalidOutputs(f"{source.name} has only zeros for {some_quoted(empty)}. Predict counts for each.")
        matrix["indptr"] = np.r_[0, np.cumsum(sizes)].astype(np.int32 if stored < 1 << 31 else np.int64)
        ad.io.write_elem(file, "obs", renumbered(obs.astype("category")))
        ad.io.write_elem(file, "var", pd.DataFrame(index=genes))
    return stored


def _bands(source: Source) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Some cells at a time, with all their genes. A file that is stored gene by gene is one band."""
    waiting: dict[tuple[int, int], dict[int, sparse.csr_array]] = defaultdict(dict)
    for block in source.blocks():
        tiles = waiting[span := (block.rows.start, block.rows.stop)]
        tiles[block.genes.start or 0] = sparse.csr_array(block.values)
        if sum(tile.shape[1] for tile in tiles.values()) == len(source.genes):
            yield block.rows, sparse.hstack([tiles[start] for start in sorted(waiting.pop(span))], format="csr")


def _require_counts(name: str, counts: sparse.csr_array, perturbations: np.ndarray) -> None:
    values = counts.data
    for wrong, what, advice in (
        (~np.isfinite(values), "a missing or infinite value", ""),
        (values < 0, "a negative value", ""),
        (values != np.floor(values), "a fraction", " Undo any logarithm, and round or draw whole numbers."),
    ):
        if wrong.any():
            cell = np.searchsorted(counts.indptr, first := wrong.argmax(), side="right") - 1
            where = f"{values[first]:g}, in a cell of {quoted(perturbations[cell])}"
            raise InvalidOutputs(f"{name} has {what} ({where}), and the Challenge takes raw counts.{advice}")
    if (totals := counts.sum(axis=1)).max(initial=0) > MAX_COUNTS:
        cell = f"a cell of {quoted(perturbations[totals.argmax()])} with {counted(int(totals.max()), 'count')}"
        raise InvalidOutputs(f"{name} has {cell}, and the Challenge takes {MAX_COUNTS:,} at most.")


def _write_archive(path: Path, plain: Path, meta: dict[str, Any]) -> None:
    """The members carry no owner and no time, so one prediction always gives the same bytes."""
    setting, packed = vcc.zstd.CompressionParameter, plain.with_name(vcc.PREDICTION)
    options: dict[int, int] = {
        setting.checksum_flag: 1,
        setting.nb_workers: min(os.cpu_count() or 1, 4, setting.nb_workers.bounds()[1]),
    }
    with plain.open("rb") as source, vcc.zstd.ZstdFile(packed, "w", options=options) as compressed:
        shutil.copyfileobj(source, compressed, 1 << 20)
    plain.unlink()
    text = json.dumps(meta, sort_keys=True).encode()
    with tarfile.open(path, "w") as archive, packed.open("rb") as content:
        # The Challenge's server reads the first member from the head of the file.
        for name, size, file in (
            (vcc.META, len(text), io.BytesIO(text)),
            (vcc.PREDICTION, packed.stat().st_size, content),
        ):
            member = tarfile.TarInfo(name)
            member.size = size
            archive.addfile(member, file)
