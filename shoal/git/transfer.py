"""git's own upload-pack and receive-pack, run statelessly for one HTTP request."""

import contextlib
import tempfile
import uuid
from collections.abc import AsyncIterator
from typing import IO

from shoal.core import durable
from shoal.git import process
from shoal.git.packets import FLUSH, packet
from shoal.git.repository import Repository

UPLOAD, RECEIVE = "git-upload-pack", "git-receive-pack"
MOST_MATCHES = 100_000

_CONFIG = (
    "transfer.hideRefs=refs/shoal",
    # A closed route has no branch, but its commits can still be fetched by id.
    "uploadpack.allowReachableSHA1InWant=true",
    "uploadpack.allowFilter=true",
    "receive.fsckObjects=true",
    "receive.advertisePushOptions=true",
    "receive.autogc=false",
)

# A few small trees can hold each other so often that they make billions of files. Only a hook sees the new objects
# while they can still be thrown away.
_HOOK = """#!/bin/sh
while read -r old new ref; do
  if [ "$(git ls-tree -r -t --format=. "$new" 2>/dev/null | head -n $((LIMIT + 1)) | wc -l)" -gt "$LIMIT" ]; then
    echo "The commit for $ref has more than $STATED files and folders, which is the limit." >&2
    exit 1
  fi
done
# With no alternates git lists the pushed objects alone, whole, also those that came as deltas.
[ -n "$SOUGHT" ] && [ -n "$GIT_QUARANTINE_PATH" ] || exit 0
GIT_ALTERNATE_OBJECT_DIRECTORIES= git cat-file --batch --batch-all-objects --unordered --buffer |
  tr -d '\\000' | grep -aoE "$SOUGHT" | head -n "$MOST" >"$FOUND"
[ ! -s "$FOUND" ]
"""


class Found(Exception):
    def __init__(self, matches: list[bytes]) -> None:
        self.matches = matches


def _arguments(repository: Repository, service: str, *flags: str, config: tuple[str, ...] = ()) -> list[str]:
    settings = [word for setting in (*_CONFIG, *config) for word in ("-c", setting)]
    return [*settings, service.removeprefix("git-"), "--stateless-rpc", *flags, str(repository.path)]


def _protocol(header: str) -> dict[str, str]:
    versions = {"version=0", "version=1", "version=2"}.intersection(header.split(":"))
    return {"GIT_PROTOCOL": max(versions)} if versions else {}


def advertise(repository: Repository, service: str, *, protocol: str) -> bytes:
    arguments = _arguments(repository, service, "--advertise-refs")
    refs = process.run(repository.path, *arguments, env=_protocol(protocol)).stdout
    if refs.startswith(packet(b"version 2\n")):
        return refs
    return packet(f"# service={service}\n".encode()) + FLUSH + refs


def receive_pack(
    repository: Repository, body: IO[bytes], *, forward_only: bool, tree_files: int, sought: str = ""
) -> bytes:
    """Apply a push from a real file, and return git's report, which also tells the client of any failure.

    If a pushed object matches the regular expression `sought`, nothing is applied, and Found is raised.
    """
    config = ("receive.denyNonFastForwards=true",) if forward_only else ()
    _install_hook(repository)
    arguments = _arguments(repository, RECEIVE, config=config)
    with tempfile.NamedTemporaryFile() as found:
        env = {"LIMIT": str(tree_files), "STATED": f"{tree_files:,}"}
        env |= {"SOUGHT": sought, "MOST": str(MOST_MATCHES), "FOUND": found.name}
        report = process.run(repository.path, *arguments, stdin=body, env=env, accept=None).stdout
        if matches := found.read().splitlines():
            raise Found(matches)
    return report


def _install_hook(repository: Repository) -> None:
    hook = repository.path / "hooks/pre-receive"
    if not hook.is_file() or hook.read_text() != _HOOK:
        hook.parent.mkdir(exist_ok=True)
        draft = hook.with_name(uuid.uuid4().hex)
        draft.write_text(_HOOK)
        draft.chmod(0o700)
        durable.rename(draft, hook)


async def upload_pack(repository: Repository, body: IO[bytes], *, protocol: str) -> AsyncIterator[bytes]:
    """Stream the answer to a fetch, and close `body`, a real file."""
    answer = process.streaming(repository.path, *_arguments(repository, UPLOAD), stdin=body, env=_protocol(protocol))
    # git tells the client of its own failure.
    with body, contextlib.suppress(process.GitError):
        async with contextlib.aclosing(answer):
            async for chunk in answer:
                yield chunk
