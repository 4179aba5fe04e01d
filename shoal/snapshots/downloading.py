"""Bringing the data, the outputs and a released key into a snapshot."""

from pathlib import Path
from urllib.parse import quote

from shoal.client import Benchmark, data
from shoal.client.shapes import DataFile
from shoal.snapshots import layout
from shoal.snapshots.contents import Contents, Receipts


def download(
    benchmark: Benchmark, contents: Contents, receipts: Receipts, folder: Path, scratch: Path, progress: data.Progress
) -> None:
    """With the user's token, which a benchmark's terms may call for. Each file must have its public digest."""

    def bring(address: str, path: str, digest: str, size: int) -> None:
        file: DataFile = {"name": path, "digest": digest, "size": size}
        data.bring(benchmark, quote(address), file, folder, scratch / "downloads", progress)

    if contents.files_left_out:
        return
    for file in contents.files:
        top, _, name = file.path.partition("/")
        path = f"{layout.BENCHMARK}/{file.path}"
        bring(f"{'key' if top == 'evaluator' else 'data'}/{name}", path, file.digest, file.size)
    for check, receipt in receipts.items():
        sizes = {output["name"]: output["size"] for output in benchmark.job(receipt.job.id)["outputs"]}
        for name, digest in receipt.outputs.items():
            bring(f"jobs/{receipt.job.id}/outputs/{name}", f"{layout.outputs(check)}/{name}", digest, sizes[name])
