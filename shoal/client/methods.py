"""The methods of a checkout, as its files are now."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from shoal.client.checkout import Checkout
from shoal.client.connection import ShoalError
from shoal.methods import layout
from shoal.methods.layout import Layout
from shoal.runner import job_config
from shoal.runner.errors import BadConfig
from verifiers.text import quoted, suggestion

_CONFIG = "# This file makes its folder a method. It may ask for more time, memory, cores or GPUs.\n"


def files_of(checkout: Checkout) -> list[str]:
    """What `shoal submit -m` would commit."""
    listed = checkout.git().names("--cached", "--others", "--exclude-standard")
    return [name for name in dict.fromkeys(listed) if os.path.lexists(checkout.root / name)]


def choose(checkout: Checkout, found: Layout, asked: str | None) -> str:
    """By default, the one that the server would take the branch for an attempt at, if all were committed."""
    said = None
    with suppress(BadConfig):  # If that file matters, its job says what is wrong with it.
        said = job_config.read(checkout.root).method
    method = asked if asked is not None else found.attempted(_changes(checkout), said) if found.folders or said else ""
    if absence := found.absence_of(method):
        raise ShoalError(
            f"{absence} {suggestion(method, found.folders) if found.folders else ''}".strip(), code="no_method"
        )
    return method


def _changes(checkout: Checkout) -> list[list[str]]:
    git = checkout.git()
    changed = os.fsdecode(git.diff("-z", "--name-only", "--no-renames", "HEAD")).split("\0")[:-1]
    commits = git.log(*layout.LOG_OPTIONS, "--ignore-missing", "HEAD", "^refs/remotes/origin/main", "--")
    return [[*changed, *git.names("--others", "--exclude-standard")], *layout.paths_by_commit(commits)]


def start(checkout: Checkout, name: str, source: str | None, command: str) -> list[str]:
    """Make a method's folder as a copy of another method. Return the paths that it has."""
    if not re.fullmatch(layout.NAME, name):
        raise ShoalError(f"{quoted(name)} will not do. {layout.NAME_RULE}", code="usage")
    if os.path.lexists(folder := checkout.root / layout.folder_of(name)):
        raise ShoalError(f"{layout.folder_of(name)} exists already.", code="exists")
    found = layout.among(files := files_of(checkout), command)
    source = choose(checkout, found, found.names[0] if source is None else source)
    prefix, scripts = f"{layout.folder_of(source)}/" if source else "", layout.scripts_of(command)
    # Until there is a folder, the top owns nothing.
    owned = Layout((*found.folders, name))
    own = [path for path in files if owned.owner_of(path) == source or (not source and path in scripts)]
    folder.mkdir(parents=True)
    for path in own:
        (target := folder / path.removeprefix(prefix)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(checkout.root / path, target, follow_symlinks=False)
    _name_in(folder / layout.CONFIG, name)
    return sorted({f"{layout.folder_of(name)}/{path.removeprefix(prefix)}" for path in (*own, layout.CONFIG)})


def _name_in(config: Path, name: str) -> None:
    text = config.read_bytes() if config.is_file() else b""
    config.unlink(missing_ok=True)  # It may be a link.
    config.write_bytes(re.sub(rb"(?m)^(\s*method\s*=).*", rb'\1 "%s"' % name.encode(), text) or _CONFIG.encode())
