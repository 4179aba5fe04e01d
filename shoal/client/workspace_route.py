"""Sending in what a harness left in a workspace. Git is used in a passing clone, out of the user's sight."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from shoal.client import data, outputs, scripts, submitting
from shoal.client.benchmark import Benchmark
from shoal.client.checkout import Checkout
from shoal.client.connection import ShoalError
from shoal.client.shapes import DataFile, Details, Route
from shoal.client.workspace import PROMPTS, Workspace
from shoal.runner.outputs import left_among
from verifiers.text import some


def hand_in(
    benchmark: Benchmark,
    workspace: Workspace,
    path: Path | None = None,
    *,
    message: str = "",
    tell: submitting.Tell = lambda sentence: None,
    progress: data.Progress = data.no_progress,
) -> Route:
    """Push the scripts as the workspace's route, and have its outputs checked, or else those at `path`."""
    details, given = benchmark.details(), benchmark.data()
    declared = details["job"]["outputs"]
    files = outputs.find(declared, details["read_by_content"], path) if path else _left(workspace.root, details, given)
    account = benchmark.client.get("me/")["name"]
    code = scripts.find(workspace.root, given, but=[*PROMPTS, *files])
    for name, reason in list(code.left_out.items())[:10]:
        tell(f"Leaving out {name}: {reason}.")
    tell(f"Sending {some(list(files))}" + (f", and as public code {some(code.names, 20)}." if code.names else "."))
    with tempfile.TemporaryDirectory(prefix="shoal-submit-") as folder:
        clone = Checkout(Path(folder), workspace.server, workspace.slug)
        clone.clone(benchmark.client.token, "--no-checkout", "--origin=origin")
        head = _commit(clone, workspace, code.names, account, message or f"Hand in {some(list(files))}")
        submitting.push(benchmark, clone, workspace.branch, run=False)
    return outputs.send(benchmark, benchmark.route_of(workspace.branch)["number"], head, files, progress)


def _left(root: Path, details: Details, given: Sequence[DataFile]) -> dict[str, Path]:
    declared = details["job"]["outputs"]
    found = left_among([root, root / "output"], declared, details["read_by_content"])
    files = {name: folder / name for name, folder in found.items()}
    samples = {file["name"]: file for file in given}
    for name, file in files.items():
        # A link that a harness made in its container could name any file of this machine.
        if not file.is_file() or not file.resolve().is_relative_to(root):
            raise ShoalError(f"The workspace has no file {name} yet. The answer belongs at {file}.", code="no_file")
        if name in samples and data.holds(file, samples[name]):
            raise ShoalError(f"{name} is still the sample that came with the data.", code="no_file")
    if len(files) > len(declared):
        raise ShoalError(f"One output is there in several formats: {', '.join(files)}. Leave one.", code="no_file")
    return files


def _commit(clone: Checkout, workspace: Workspace, names: list[str], account: str, message: str) -> str:
    """Main's files with the scripts on top. Each submission is a new head, since a head has one set of outputs."""
    git = clone.git(f"user.name={account}", f"user.email={account}@shoal.invalid")
    parent = git.for_each_ref(f"refs/remotes/origin/{workspace.branch}", format="%(objectname)") or "origin/main"
    git.read_tree(git.merge_base(parent, "origin/main"))
    if names:
        places = {"C": workspace.root, "git_dir": clone.root / ".git", "work_tree": workspace.root}
        git(**places).update_index("--add", "--replace", "--", *names)
    head: str = git.commit_tree(git.write_tree(), p=parent, m=message)
    git.update_ref(f"refs/heads/{workspace.branch}", head)
    return head
