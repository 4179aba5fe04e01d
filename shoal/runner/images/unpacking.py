"""From an archive to a root. The archive is untrusted, so tar, skopeo and umoci read it only inside a sandbox."""

import errno
import json
import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shoal.core import limits
from shoal.runner.errors import BadImage, ImageUnavailable
from shoal.runner.folders import lay_out
from shoal.runner.images import taming
from shoal.runner.images.image import Image, architecture
from shoal.sandbox import (
    Command,
    Ending,
    Limits,
    Mount,
    Outcome,
    OutputError,
    Root,
    Sandbox,
    open_output,
    remove_tree,
    require_own_ending,
)
from verifiers.text import clipped, quoted

SHELL = "/bin/sh"
TOOLS = ("skopeo", "umoci")
_VARIABLES = "variables.json"
_JSON_BYTES = 4 * limits.MB
_GZIP = b"\x1f\x8b"
_MEMORY_MB = 2048
_FILE_TOO_LARGE = re.compile(rb"file too large|file size limit exceeded", re.IGNORECASE)
_FULL_BYTES = 16 * limits.MB


def obstacle(sandbox: Sandbox) -> str:
    """Why this machine cannot run a job in an image, or "" if it can."""
    if not sandbox.isolates:
        return "it runs jobs with no sandbox"
    return f"it lacks {' and '.join(missing)}" if (missing := missing_tools()) else ""


def missing_tools() -> list[str]:
    return [tool for tool in TOOLS if shutil.which(tool) is None]


def root_in(unpacked: Path) -> Root:
    return Root(unpacked / "root", json.loads((unpacked / _VARIABLES).read_text()))


@dataclass(frozen=True)
class Unpacking:
    image: Image
    sandbox: Sandbox
    hidden: Sequence[Path]
    should_stop: Callable[[], bool]
    most_bytes: int

    def into(self, work: Path) -> Path:
        """Return a folder inside `work`, for `root_in`. Each stage's files go as soon as the next has read them."""
        given = self._plain_archive(work)
        files, layout, unpacked = (lay_out({}, work / name) for name in ("files", "layout", "unpacked"))
        self._convert(given, files, layout)
        variables = self._variables(layout)
        self._tool("umoci raw unpack --rootless --image /from/image:it root", layout, unpacked)
        if problem := taming.tame(unpacked):
            raise self._bad(problem)
        (unpacked / _VARIABLES).write_text(json.dumps(variables))
        tried = self._run([SHELL, "-c", ":"], [], Limits(wall_s=60, memory_mb=256, disk_mb=10), root_in(unpacked))
        if tried.exit_code != 0:
            raise self._bad(f"has no {SHELL} that works, and a job's command needs one. {_last_words(tried)}".strip())
        return unpacked

    def _plain_archive(self, work: Path) -> Path:
        """A folder that holds it as `archive`. Debian 12's skopeo misreads one that is compressed."""
        given = lay_out({"archive": self.image.archive}, work / "given", link=True)
        with self.image.archive.open("rb") as file:
            if file.read(len(_GZIP)) != _GZIP:
                return given
        self._tool("gzip --decompress < /from/archive > archive", given, plain := lay_out({}, work / "plain"))
        remove_tree(given)
        return plain

    def _convert(self, given: Path, files: Path, layout: Path) -> None:
        """umoci reads only OCI's layout, with one image in it, and its older versions know no zstd."""
        listing = "tar --list --file /from/archive | sed -nE 's,^(\\./)?(manifest|index)\\.json$,\\2,p' | sort -u"
        found = self._tool(listing, given, files).splitlines()
        copy = "skopeo --insecure-policy --tmpdir . copy --quiet --dest-compress-format gzip --dest-compress-level 1"
        if b"manifest" in found:
            self._tool(f"{copy} docker-archive:/from/archive oci:image:it", given, layout)
        elif b"index" in found:
            self._tool("tar --extract --no-same-owner --file /from/archive", given, files)
            remove_tree(given)
            self._tool(f"{copy} oci:/from oci:image:it", files, layout)
        else:
            raise self._bad("is neither an OCI nor a Docker archive. Make one with `docker save` or `skopeo copy`.")
        remove_tree(given)
        remove_tree(files)

    def _variables(self, layout: Path) -> dict[str, str]:
        def read(name: str) -> Any:
            with open_output(layout, f"image/{name}") as file:
                return json.loads(file.read(_JSON_BYTES))

        def blob(descriptor: Any) -> Any:
            return read("blobs/" + descriptor["digest"].replace(":", "/"))

        try:
            config = blob(blob(read("index.json")["manifests"][0])["config"])
            made_for = f"{config['os']}/{config['architecture']}"
            entries = [entry.partition("=") for entry in (config.get("config") or {}).get("Env") or ()]
            variables = {name: value for name, _, value in entries if name}
            if any(b"\0" in text.encode() for pair in variables.items() for text in pair):
                raise ValueError
        except (OutputError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self._bad("has a configuration that cannot be read.") from None
        if made_for != (here := f"linux/{architecture()}"):
            raise self._bad(f"is for {quoted(made_for)}, and this machine is {here}. Build it with --platform {here}.")
        return variables

    def _tool(self, script: str, source: Path, target: Path) -> bytes:
        """Run `script` in `target`, with `source` at /from, and return what it printed."""
        shown, path = _tools()
        mounts = [Mount(target, "/to", writable=True), Mount(source, "/from"), *shown]
        most = Limits(limits.IMAGE_SECONDS, _MEMORY_MB, disk_mb=self.most_bytes // limits.MB)
        outcome = self._run(["sh", "-c", f'PATH="{path}:$PATH"; cd /to && {script}'], mounts, most)
        if outcome.ending is Ending.DISK or (outcome.exit_code and _FILE_TOO_LARGE.search(outcome.log)):
            raise self._bad(f"takes more than the limit of {self.most_bytes / limits.GB:g} GB when it is unpacked.")
        if outcome.ending is not Ending.EXITED:
            raise self._bad(f"passed the limit on {outcome.ending} while it was being unpacked.")
        if outcome.exit_code in (126, 127):
            raise ImageUnavailable(f"The tools that unpack images do not start in the sandbox. {_last_words(outcome)}")
        if outcome.exit_code:
            _require_room(target, outcome)
            raise self._bad(f"cannot be unpacked. {_last_words(outcome)}")
        return outcome.log

    def _run(self, argv: list[str], mounts: list[Mount], most: Limits, root: Root | None = None) -> Outcome:
        env = {} if root else {"GOMAXPROCS": "4"}  # Go would start a thread for each core.
        command = Command(argv, "/", mounts, most, env, self.hidden, root=root)
        return require_own_ending(self.sandbox.start(command).wait(should_stop=self.should_stop))

    def _bad(self, problem: str) -> BadImage:
        return BadImage(f"The image {self.image.name} {problem}")


def _tools() -> tuple[list[Mount], str]:
    """Mounts that show the tools wherever they are installed, and a PATH for them. conda's need their libraries."""
    mounts = []
    for tool in TOOLS:
        folder = Path(shutil.which(tool) or tool).resolve().parent
        mounts.append(Mount(folder, f"/image-tools/{tool}/bin"))
        if (folder.parent / "conda-meta").is_dir():
            mounts.append(Mount(folder.parent / "lib", f"/image-tools/{tool}/lib"))
    return mounts, ":".join(f"/image-tools/{tool}/bin" for tool in TOOLS)


def _require_room(folder: Path, outcome: Outcome) -> None:
    """A full disk is not the image's fault. The tools may have cleared up, and a quota leaves a disk looking empty."""
    ends = [line.lower().rstrip('" ') for line in outcome.log.decode(errors="replace").splitlines()]
    causes = tuple(f": {os.strerror(number).lower()}" for number in (errno.ENOSPC, errno.EDQUOT))
    if shutil.disk_usage(folder).free < _FULL_BYTES or any(end.endswith(causes) for end in ends):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _last_words(outcome: Outcome) -> str:
    """Of those that name a cause. tar ends by saying only that it is exiting."""
    lines = [line for line in outcome.log.decode(errors="replace").splitlines() if "exiting " not in line.lower()]
    return clipped(limits.one_line(lines[-1].rpartition("msg=")[2]), 300) if lines else ""
