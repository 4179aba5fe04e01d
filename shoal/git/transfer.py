"""git's own upload-pack and receive-pack, run statelessly for one HTTP request."""

import asyncio
import contextlib
import re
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


def _arguments(repository: Repository, service: str, *flags: str, config: tuple[str, ...] = ()) -> list[str]:
    settings = [word for setting in (*_CONFIG, *config) for word in ("-c", setting)]
    return [*settings, service.removeprefix("git-"), "--stateless-rpc", *flags, str(repository.path)]


def _protocol(header: str) -> dict[str, str]:
    return {"GIT_PROTOCOL": header} if re.fullmatch(r"version=[012]", header) else {}


def advertise(repository: Repository, service: str, *, protocol: str) -> bytes:
    arguments = _arguments(repository, service, "--advertise-refs")
    refs = process.run(repository.path, *arguments, env=_protocol(protocol)).stdout
    if refs.startswith(packet(b"version 2\n")):
        return refs
    return packet(f"# service={service}\n".encode()) + FLUSH + refs


def receive_pack(repository: Repository, body: IO[bytes], *, forward_only: bool) -> bytes:
    """Apply a push from a real file, and return git's report, which also tells the client of any failure."""
    config = ("receive.denyNonFastForwards=true",) if forward_only else ()
    return process.run(repository.path, *_arguments(repository, RECEIVE, config=config), stdin=body, accept=None).stdout


async def upload_pack(repository: Repository, body: IO[bytes], *, protocol: str) -> AsyncIterator[bytes]:
    """Stream the answer to a fetch, and close `body`, a real file."""
    with body:
        git = await asyncio.create_subprocess_exec(
            "git",
            *_arguments(repository, UPLOAD),
            stdin=body,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env=process.environment(repository.path, _protocol(protocol)),
        )
    assert git.stdout is not None
    try:
        while chunk := await git.stdout.read(1 << 16):
            yield chunk
    finally:
        if not git.stdout.at_eof():  # The client went away.
            with contextlib.suppress(ProcessLookupError):
                git.kill()
        await git.communicate()
