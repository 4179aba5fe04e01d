"""Making a snapshot. The folder appears whole, or not at all."""

import tempfile
from pathlib import Path

from shoal.client import Benchmark, ShoalError, data
from shoal.snapshots import bundle, checking, checksums, figures, latex, layout, metadata, methods, pages, sheets
from shoal.snapshots.contents import Contents, Receipts
from shoal.snapshots.downloading import download
from shoal.snapshots.reading import read
from shoal.snapshots.tables import tables


def write(
    benchmark: Benchmark,
    target: Path,
    *,
    citation: metadata.Citation,
    markdown: pages.Markdown,
    with_files: bool = True,
    progress: data.Progress = data.no_progress,
) -> Contents:
    target = target.resolve()
    _require_free(target, benchmark.slug)
    contents, receipts = read(benchmark, with_files=with_files)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".shoal-snapshot-") as work:
        scratch, folder = Path(work), Path(work) / "snapshot"
        folder.mkdir()
        bundle.write(benchmark, contents.branches, folder / layout.BUNDLE, scratch)
        download(benchmark, contents, receipts, folder, scratch, progress)
        show(contents, receipts, folder, citation, markdown)
        _require_free(target, benchmark.slug)
        _put_in_place(folder, target, scratch / "earlier")
    return contents


def show(
    contents: Contents, receipts: Receipts, folder: Path, citation: metadata.Citation, markdown: pages.Markdown
) -> None:
    """Write all that needs no server, and then the checksums."""
    shown, pictures = tables(contents), figures.draw(contents, folder / "figures")
    paragraph = methods.paragraph(contents, receipts)
    texts = {
        layout.CONTENTS: contents.model_dump_json(indent=1) + "\n",
        **{layout.receipt(check): receipt.model_dump_json(indent=1) + "\n" for check, receipt in receipts.items()},
        **{path: sheets.written(records) for path, records in sheets.sheets(contents).items()},
        layout.METHODS: paragraph + "\n",
        layout.CITATION: metadata.citation_file(contents, citation),
        **latex.files(contents, shown, pictures, paragraph),
        **pages.files(contents, receipts, shown, pictures, paragraph, citation, markdown),
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    (folder / layout.CRATE).write_bytes(metadata.crate(contents, citation, folder).encode())
    checksums.write(folder)


def _require_free(target: Path, slug: str) -> None:
    if Path.cwd().is_relative_to(target):
        raise ShoalError(
            f"The snapshot would take the place of {target}, where you are. Name a new folder.", code="exists"
        )
    if target.exists() and not (target.is_dir() and (not any(target.iterdir()) or checking.is_untouched(target, slug))):
        detail = f"{target} exists, and is neither an empty folder nor an untouched snapshot of {slug}. Name another."
        raise ShoalError(detail, code="exists")


def _put_in_place(folder: Path, target: Path, aside: Path) -> None:
    if target.exists():
        target.rename(aside)
    try:
        folder.rename(target)
    except BaseException:
        if aside.exists():
            aside.rename(target)
        raise
