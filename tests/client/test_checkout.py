import subprocess
import sys

import psutil
import pytest

from shoal.client import ShoalError
from shoal.client.checkout import Checkout

IDENTITY = ("user.name=Ada", "user.email=ada@shoal.invalid")


def made(folder, *options):
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", *options, folder], check=True)
    git = Checkout(folder, "", "").git(*IDENTITY)
    git.remote("add", "origin", "http://127.0.0.1:1/b/sums.git")
    git.commit(allow_empty=True, message="First")
    return git


@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
def test_a_linked_worktree_of_any_name_is_a_checkout_and_no_git_is_left_running(tmp_path, hashing):
    before = psutil.Process().children()
    made(tmp_path / "first", f"--object-format={hashing}").worktree("add", tmp_path / "$HOME é", "-b", "idea")
    checkout = Checkout.around(tmp_path / "$HOME é")
    checkout.git(*IDENTITY).commit(allow_empty=True, message="--amend")
    assert (checkout.slug, checkout.branch) == ("sums", "idea")
    assert checkout.git().log(format="%s").split() == ["--amend", "First"]
    assert set(psutil.Process().children()) <= set(before)


def test_git_never_runs_elsewhere_when_the_folder_is_gone(tmp_path, monkeypatch):
    made(tmp_path)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ShoalError, match="git failed: fatal: cannot change to"):
        Checkout(tmp_path / "gone", "", "").git().status()


def run(code, **options):
    start = "import sys, pathlib, shoal.cli.commands; from shoal.client.checkout import Checkout; "
    return subprocess.run([sys.executable, "-c", start + code], capture_output=True, text=True, **options)


def test_a_missing_git_is_named(tmp_path):
    done = run("Checkout(pathlib.Path(), '', '').git()", env={"PATH": str(tmp_path)})
    assert done.stderr.endswith("ShoalError: git is not installed, or not on the PATH.\n")


def test_a_command_that_only_looks_does_not_load_gitpython(tmp_path):
    made(tmp_path)
    assert (
        run("print(Checkout.around(pathlib.Path()).branch, 'git' in sys.modules)", cwd=tmp_path).stdout
        == "main False\n"
    )
