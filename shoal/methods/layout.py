"""A folder methods/NAME/ that has a shoal.toml is a method. The top of the tree is one too, with no name.

A method's job sees its own files and the shared ones, so nothing else can change its result.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from verifiers.text import quoted

FOLDER = "methods"
CONFIG = "shoal.toml"
# The name of the method at the top of the tree.
TOP = ""
NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}"
NAME_RULE = "A method's name is up to 40 letters, digits and any of . _ -, and starts with a letter or a digit."
MOST = 100
# For `git log`, whose output `paths_by_commit` reads.
LOG_OPTIONS = ("--max-count=200", "--format=%x01", "--name-only", "--no-renames", "--topo-order", "-z")

_OF_THE_TOP = re.compile(r"run\.[^/]*|shoal\.toml|requirements\.txt")
_SCRIPT = re.compile(r"(?<![\w$/.-])(?:\./)?((?:\w[\w-]*/)*\w[\w.-]*\.[A-Za-z]\w*)(?![\w/])")


@dataclass(frozen=True)
class Layout:
    """`folders` are the named methods, in order. `remark` tells of a folder that looks like one, and is not."""

    folders: tuple[str, ...] = ()
    has_top: bool = True
    remark: str = ""

    @property
    def names(self) -> list[str]:
        return [TOP] * self.has_top + [*self.folders]

    def owner_of(self, path: str) -> str | None:
        """None for a shared file."""
        first, *rest = path.split("/")
        if first == FOLDER and rest and rest[0] in self.folders:
            return rest[0]
        return TOP if self.folders and _OF_THE_TOP.fullmatch(first) else None

    def shows(self, path: str, method: str) -> bool:
        return self.owner_of(path) in (None, method)

    def attempted(self, commits: Iterable[Iterable[str]], said: str | None = None) -> str:
        """What a route is an attempt at, from the paths that each of its `commits` changes, newest first.

        `said` is the `method` in the top's shoal.toml. It counts where the route has changed that file, or no method.
        """
        changed = [set(paths) for paths in commits]
        if said and any(CONFIG in paths for paths in changed):
            return said
        for paths in changed:
            if owners := {each for path in paths if (each := self.owner_of(path)) is not None and each in self.names}:
                return min(owners - {TOP}, default=TOP)
        return said if said and said in self.folders else self.names[0]

    def absence_of(self, method: str) -> str:
        """Why there is no such method. Empty if there is."""
        if method in self.names:
            return ""
        if method == TOP:
            return f"The job's script is not at the top of the tree, but only in the folders under {FOLDER}/."
        return f"There is no method {quoted(method)}, as there is no file {folder_of(method)}/{CONFIG}."


def folder_of(method: str) -> str:
    return f"{FOLDER}/{method}"


def label_of(method: str) -> str:
    return method or "(top level)"


def scripts_of(command: str) -> list[str]:
    """The words of a job's command that may name a file of the tree."""
    return list(dict.fromkeys(_SCRIPT.findall(command)))[:8]


def find(folders: Collection[str], command: str, existing: Callable[[Sequence[str]], Collection[str]]) -> Layout:
    """`folders` are the real folders in methods/. `existing` gives those of some paths that the tree has."""
    scripts = scripts_of(command)
    asked = [f"{folder_of(name)}/{file}" for name in folders for file in (CONFIG, *scripts)]
    found = existing([*asked, *scripts]) if asked else ()
    configured = sorted(name for name in folders if f"{folder_of(name)}/{CONFIG}" in found)
    named = tuple(name for name in configured if re.fullmatch(NAME, name))
    runnable = {name: [each for each in scripts if f"{folder_of(name)}/{each}" in found] for name in sorted(folders)}
    remark = ""
    if odd := [name for name in configured if name not in named]:
        remark = f"{quoted(folder_of(odd[0]))} counts as shared code. {NAME_RULE}"
    elif bare := [name for name, files in runnable.items() if files and name not in named]:
        remark = f"{quoted(folder_of(bare[0]))} counts as shared code. An empty {CONFIG} in it makes it a method."
    return Layout(named, all(each in found for name in named for each in runnable[name]), remark)


def among(paths: Collection[str], command: str) -> Layout:
    """Of a tree whose files are all listed."""
    folders = {parts[1] for path in paths if len(parts := path.split("/")) > 2 and parts[0] == FOLDER}
    return find(folders, command, set(paths).intersection)


def command_in(method: str, command: str) -> str:
    """For sh at the top of the tree. It goes to the method's folder, and lets Python import the shared code."""
    if method == TOP:
        return command
    return f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}$PWD"; cd {folder_of(method)} || exit; {command}'


def paths_by_commit(log: bytes) -> list[list[str]]:
    return [each.removeprefix("\n").split("\0")[:-1] for each in log.decode(errors="replace").split("\x01\0")]
