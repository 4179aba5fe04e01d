"""A user's clone of a benchmark, through their own git and its settings."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from shoal.client.addresses import benchmark_of
from shoal.client.connection import ShoalError

# -P keeps the checkout, which holds other people's code, off the helper's import path.
HELPER = f"!{shlex.quote(sys.executable)} -P -m shoal.cli credential"
# git asks its helper twice in a push. Where the token is already known, a shell can answer without starting Python.
_KNOWN_TOKEN = '!f() { echo username=token; printf "password=%s\\n" "$SHOAL_TOKEN"; }; f'


def run_git(folder: Path, *arguments: str, check: bool = True, variables: dict[str, str] | None = None) -> str:
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", **(variables or {})}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
    except FileNotFoundError:
        raise ShoalError("git is not installed, or not on the PATH.", code="git") from None
    if check and done.returncode:
        raise ShoalError(f"git failed: {(done.stderr or done.stdout).decode(errors='replace').strip()}", code="git")
    return done.stdout.decode(errors="replace").strip()


def run_git_as(token: str | None, server: str, folder: Path, *arguments: str) -> str:
    """Run git with this token for the server, and with none of the user's helpers, which would store it."""
    helper = f"credential.{server}.helper"
    variables = {"SHOAL_URL": server, "SHOAL_TOKEN": token or ""}
    return run_git(folder, "-c", f"{helper}=", "-c", f"{helper}={_KNOWN_TOKEN}", *arguments, variables=variables)


@dataclass(frozen=True)
class Checkout:
    root: Path
    server: str
    slug: str

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        """The clone that holds `folder`, if its origin is a benchmark."""
        root = run_git(folder, "rev-parse", "--show-toplevel", check=False)
        if not root:
            return None
        try:
            return cls(Path(root), *benchmark_of(run_git(folder, "config", "remote.origin.url")))
        except ShoalError:
            return None

    def git(self, *arguments: str) -> str:
        return run_git(self.root, *arguments)

    def setting(self, name: str) -> str:
        return run_git(self.root, "config", name, check=False)

    @property
    def account(self) -> str:
        """Who joined here. Empty for a clone made by hand."""
        return self.setting("shoal.account")

    @property
    def branch(self) -> str:
        if branch := self.git("branch", "--show-current"):
            return branch
        raise ShoalError("The checkout is on no branch. Make one: git switch -c ISSUE-my-idea", code="no_branch")

    @property
    def head(self) -> str:
        return self.git("rev-parse", "HEAD")

    def git_path(self, name: str) -> Path:
        return self.root / self.git("rev-parse", "--git-path", name)

    def ignore(self, pattern: str) -> None:
        """Keep what matches out of commits, in this clone alone."""
        exclude = self.git_path("info/exclude")
        exclude.parent.mkdir(exist_ok=True)
        if not exclude.exists() or pattern.encode() not in exclude.read_bytes().splitlines():
            with exclude.open("a") as file:
                file.write(f"\n{pattern}\n")

    def untracked_folder(self, name: str) -> Path:
        """A folder at the top that git leaves out of commits."""
        if self.git("ls-files", "--", name):
            detail = f"This branch has committed {name}/, which Shoal would write over. Move it: git mv {name} OTHER"
            raise ShoalError(detail, code="tracked")
        self.ignore(f"/{name}")
        (self.root / name).mkdir(exist_ok=True)
        return self.root / name
