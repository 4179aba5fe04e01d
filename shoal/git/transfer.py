"""git's own upload-pack and receive-pack, run statelessly for one HTTP request."""

import contextlib
import uuid
from collections.abc import AsyncIterator
from typing import IO

from shoal.git import process
from shoal.git.packets import FLUSH, packet
from shoal.git.repository import Repository

UPLOAD, RECEIVE = "git-upload-pack", "git-receive-pack"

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
"""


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


def receive_pack(repository: Repository, body: IO[bytes], *, forward_only: bool, tree_files: int) -> bytes:
    """Apply a push from a real file, and return git's report, which also tells the client of any failure."""
    config = ("receive.denyNonFastForwards=true",) if forward_only else ()
    _install_hook(repository)
    arguments, limit = (
        _arguments(repository, RECEIVE, config=config),
        {"LIMIT": str(tree_files), "STATED": f"{tree_files:,}"},
    )
    return process.run(repository.path, *arguments, stdin=body, env=limit, accept=None).stdout


def _install_hook(repository: Repository) -> None:
    hook = repository.path / "hooks/pre-receive"
    if not hook.is_file() or hook.read_text() != _HOOK:
        hook.parent.mkdir(exist_ok=True)
        draft = hook.with_name(uuid.uuid4().hex)
        draft.write_text(_HOOK)
        draft.chmod(0o700)
        draft.replace(hook)


async def upload_pack(repository: Repository, body: IO[bytes], *, protocol: str) -> AsyncIterator[bytes]:
    """Stream the answer to a fetch, and close `body`, a real file."""
    answer = process.streaming(repository.path, *_arguments(repository, UPLOAD), stdin=body, env=_protocol(protocol))
    # git tells the client of its own failure.
    with body, contextlib.suppress(process.GitError):
        async with contextlib.aclosing(answer):
            async for chunk in answer:
                yield chunk
