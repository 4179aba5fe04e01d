"""A working folder for any harness: the prompt and the public data, with no git and no token."""

import json
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypedDict
from urllib.parse import quote

from shoal.client import data, logins
from shoal.client.addresses import benchmark_of
from shoal.client.benchmark import Benchmark
from shoal.client.connection import ShoalError

OWN = ".shoal"
PROMPTS = ("task.md", "shoal-task.md")

_RECORD = f"{OWN}/workspace.json"


@dataclass(frozen=True)
class Workspace:
    """`branch` is that of the route which all submissions from here go to."""

    root: Path
    server: str
    slug: str
    account: str
    branch: str

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        folder = folder.resolve()
        root = next((each for each in (folder, *folder.parents) if (each / _RECORD).is_file()), None)
        if root is None:
            return None
        try:
            record = json.loads((root / _RECORD).read_bytes())
            if re.fullmatch(r"workspace-[0-9a-f]+", record["branch"]):
                return cls(root, *benchmark_of(str(record["benchmark"])), str(record["account"]), record["branch"])
        except (ValueError, LookupError, TypeError, ShoalError):
            pass
        advice = "Delete it, and run `shoal workspace` on this folder again."
        raise ShoalError(f"{root / _RECORD} is damaged. {advice}", code="workspace")

    def save(self) -> None:
        record = {"benchmark": f"{self.server}/b/{self.slug}/", "account": self.account, "branch": self.branch}
        (self.root / OWN).mkdir(parents=True, exist_ok=True)
        (draft := self.root / OWN / "draft").write_text(json.dumps(record, indent=2))
        draft.replace(self.root / _RECORD)


class LaidOut(TypedDict):
    benchmark: str
    folder: str
    prompt: str
    outputs: list[str]
    downloaded: list[str]


def lay_out(benchmark: Benchmark, folder: Path, progress: data.Progress = data.no_progress) -> LaidOut:
    """Doing it again finishes what was left undone. It restores the data, and keeps all else."""
    details, files = benchmark.details(), benchmark.data()
    if details["status"] == "awaiting data":
        raise ShoalError(f"{benchmark.slug} is awaiting data, so there is nothing to work on yet.", code="data")
    tops = {file["name"].partition("/")[0] for file in files}
    prompt = next((name for name in PROMPTS if name not in tops), None)
    if OWN in tops or not prompt:
        raise ShoalError("The data has a file under a name that a workspace needs. Use `shoal join`.", code="data")
    root, outputs = _open(benchmark, folder.resolve()).root, details["job"]["outputs"]
    (root / prompt).unlink(missing_ok=True)
    (root / prompt).write_bytes(details["statement"].encode())
    downloaded = []
    for file in files:
        if not (target := root / file["name"]).parent.resolve().is_relative_to(root):
            raise ShoalError(f"{target} would lie outside the workspace. Remove the link on its way.", code="data")
        # A sample under an output's name may have become the answer.
        answered = file["name"] in outputs and target.exists()
        address, partial = f"data/{quote(file['name'])}", root / OWN / "downloads"
        if not answered and data.bring(benchmark, address, file, root, partial, progress):
            downloaded.append(file["name"])
    return LaidOut(
        benchmark=benchmark.slug, folder=str(root), prompt=str(root / prompt), outputs=outputs, downloaded=downloaded
    )


def _open(benchmark: Benchmark, root: Path) -> Workspace:
    client, found = benchmark.client, Workspace.around(root)
    if found and found.root == root:
        if (found.server, found.slug) == (client.url, benchmark.slug):
            return found
        raise ShoalError(f"{root} is a workspace of another benchmark. Name another folder.", code="exists")
    if root.exists() and not (root / OWN).is_dir() and (not root.is_dir() or any(root.iterdir())):
        raise ShoalError(f"{root} exists, and is no workspace of this benchmark. Name another folder.", code="exists")
    account = client.get("me/")["name"] if client.token else ""
    if client.token:
        logins.save(client.url, account, client.token)
    workspace = Workspace(root, client.url, benchmark.slug, account, f"workspace-{secrets.token_hex(4)}")
    workspace.save()
    return workspace
