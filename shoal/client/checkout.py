"""A user's clone of a benchmark, through their own git and its settings."""

import shlex
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from shoal.client.addresses import benchmark_of
from shoal.client.connection import ShoalError

if TYPE_CHECKING:
    from shoal.client.git import Git

# -P keeps the checkout, which holds other people's code, off the helper's import path.
HELPER = f"!{shlex.quote(sys.executable)} -P -m shoal.cli credential"
# git asks its helper twice in a push. Where the token is already known, a shell can answer without starting Python.
_KNOWN_TOKEN = '!f() { echo username=token; printf "password=%s\\n" "$SHOAL_TOKEN"; }; f'
_NO_GIT = "git is not installed, or not on the PATH."


def _look_up(folder: Path, *question: str) -> str:
    """git's answer, or nothing. Every command asks a few such questions, and loading GitPython would slow each."""
    try:
        done = subprocess.run(["git", "-C", folder, *question], stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise ShoalError(_NO_GIT, code="git") from None
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()


@dataclass(frozen=True)
class Checkout:
    root: Path
    server: str
    slug: str

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        """The clone that holds `folder`, if its origin is a benchmark."""
        root = _look_up(folder, "rev-parse", "--show-toplevel")
        if not root:
            return None
        try:
            return cls(Path(root), *benchmark_of(_look_up(folder, "config", "remote.origin.url")))
        except ShoalError:
            return None

    def git(self, *settings: str, **variables: str) -> "Git":
        """git in this checkout, with further settings (`name=value`) and environment variables."""
        try:
            from shoal.client.git import Git
        except ImportError as error:  # GitPython looks for git as it loads.
            raise ShoalError(_NO_GIT, code="git") from error
        return Git(self.root, *settings, **variables)

    def git_as(self, token: str | None) -> "Git":
        """git with this token for the server, and with none of the user's helpers, which would store it."""
        helper = f"credential.{self.server}.helper"
        return self.git(f"{helper}=", f"{helper}={_KNOWN_TOKEN}", SHOAL_TOKEN=token or "")

    def clone(self, token: str | None, *options: str) -> None:
        """Fill the checkout's folder, which must be empty or missing, from the server."""
        git = replace(self, root=Path()).git_as(token)
        git.clone("--quiet", *options, "--", f"{self.server}/b/{self.slug}.git", self.root)

    def setting(self, name: str) -> str:
        return _look_up(self.root, "config", name)

    @property
    def account(self) -> str:
        """Who joined here. Empty for a clone made by hand."""
        return self.setting("shoal.account")

    @property
    def branch(self) -> str:
        if branch := _look_up(self.root, "branch", "--show-current"):
            return branch
        raise ShoalError("The checkout is on no branch. Make one: git switch -c ISSUE-my-idea", code="no_branch")

    @property
    def head(self) -> str:
        if head := _look_up(self.root, "rev-parse", "HEAD"):
            return head
        raise ShoalError("The checkout has no commit yet.", code="git")

    def git_path(self, name: str) -> Path:
        return self.root / _look_up(self.root, "rev-parse", "--git-path", name)

    def ignore(self, pattern: str) -> None:
        """Keep what matches out of commits, in this clone alone."""
        exclude = self.git_path("info/exclude")
        exclude.parent.mkdir(exist_ok=True)
        if not exclude.exists() or pattern.encode() not in exclude.read_bytes().splitlines():
            with exclude.open("a") as file:
                file.write(f"\n{pattern}\n")

    def untracked_folder(self, name: str) -> Path:
        """A folder at the top that git leaves out of commits."""
        if _look_up(self.root, "ls-files", "--", name):
            detail = f"This branch has committed {name}/, which Shoal would write over. Move it: git mv {name} OTHER"
            raise ShoalError(detail, code="tracked")
        self.ignore(f"/{name}")
        (self.root / name).mkdir(exist_ok=True)
        return self.root / name
