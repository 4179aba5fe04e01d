"""The user's own git, through GitPython. Import this where it is used: GitPython takes 45 ms to load."""

import os
from pathlib import Path
from typing import Any

import git

from shoal.client import busy
from shoal.client.connection import ShoalError


class Git(git.Git):
    """Each of git's commands is a method that returns its output, as bytes with `-z`, or raises ShoalError.

    Give a user's text as a keyword, as in `commit(message=text)`, or after "--", so that it cannot pass for an option.
    `git.Repo` is not used, since it cannot read every checkout that git makes and leaves processes running.
    """

    def __init__(self, folder: Path, *settings: str, **variables: str) -> None:
        super().__init__()
        # GitPython would expand a $ in a working folder's name, and run in the current folder if that one is missing.
        self.set_persistent_git_options(C=folder, c=list(settings))
        self.update_environment(GIT_TERMINAL_PROMPT="0", **variables)

    def names(self, *options: str) -> list[str]:
        """What `git ls-files` lists, exactly as the file system spells it."""
        return os.fsdecode(self.ls_files("-z", *options)).split("\0")[:-1]

    def execute(self, command: Any, **options: Any) -> Any:  # type: ignore[override]
        # GitPython would set these to C, for the user's hooks too.
        options["env"] = {name: os.environ.get(name, "") for name in ("LC_ALL", "LANGUAGE")} | options.get("env", {})
        options |= {"with_extended_output": True, "with_exceptions": False, "stdout_as_string": False}
        return busy.when_served(lambda: self._once(command, options))

    def _once(self, command: Any, options: dict[str, Any]) -> Any:
        status, output, complaint = super().execute(command, **options)
        text = output.decode(errors="replace").strip()
        if status and (refusal := busy.refusal_in(complaint)):
            raise refusal
        if status:
            raise ShoalError(f"git failed: {complaint.encode(errors='replace').decode().strip() or text}", code="git")
        return output if "-z" in command else text
