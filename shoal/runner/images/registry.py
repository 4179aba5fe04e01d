"""Asking a registry, through skopeo, what a tag stands for, and copying that image into an archive."""

import errno
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from shoal.core import limits
from shoal.runner.errors import BadImage, ImageUnavailable, RegistryDown
from shoal.runner.images.names import DIGEST, Reference
from shoal.sandbox import Interrupted

_ASKING_SECONDS = 120
# The answers of a registry that works. Any other failure may pass.
_NOT_THERE = re.compile(
    r"manifest unknown|name unknown|unauthorized|(?<!permission )denied|StatusCode: 404|404 \(Not Found\)", re.I
)
_NO_IMAGE = re.compile(r"unsupported|unknown media type|invalid reference format", re.I)


class _Descriptor(BaseModel):
    digest: str = Field(pattern=f"^{DIGEST}$")
    size: int = Field(ge=0)
    urls: list[str] | None = None
    platform: dict[str, object] = {}


class _Manifest(BaseModel):
    """That of one image, or a list of images for several architectures."""

    manifests: list[_Descriptor] | None = None
    config: _Descriptor | None = None
    layers: list[_Descriptor] = []


@dataclass(frozen=True)
class Registry:
    should_stop: Callable[[], bool] = lambda: False
    # On a server, participants must not get the private images that its operator can.
    anonymous: bool = False

    def pin(self, reference: Reference) -> str:
        """The digest that the reference has at this moment."""
        return reference.digest or f"sha256:{hashlib.sha256(self._raw(reference)).hexdigest()}"

    def pull(self, pinned: Reference, architecture: str, archive: Path) -> None:
        manifest = self._manifest(pinned)
        if manifest.manifests is not None:
            offered = {_platform(each): each.digest for each in reversed(manifest.manifests)}
            if (digest := offered.get(f"linux/{architecture}")) is None:
                raise BadImage(f"The image {pinned} has no build for linux/{architecture}, which the machine is.")
            manifest = self._manifest(pinned := replace(pinned, digest=digest))
        if manifest.config is None or not manifest.layers:
            raise _no_image(pinned)
        parts = [manifest.config, *manifest.layers]
        if any(part.urls for part in parts):  # skopeo would fetch them, from any host.
            raise BadImage(f"The image {pinned} keeps layers outside its registry, and those are not fetched.")
        if sum(part.size for part in parts) > limits.IMAGE_BYTES:
            raise _too_large(pinned)
        # An archive's path cannot hold a colon, so it is given relative to the working folder.
        copy = ["copy", "--quiet", "--remove-signatures", *self._access(pinned, "src-")]
        with tempfile.TemporaryDirectory(dir=archive.parent) as work:
            self._skopeo(pinned, [*copy, f"docker://{pinned}", "oci-archive:archive"], Path(work), limits.IMAGE_SECONDS)
            Path(work, "archive").chmod(0o644)
            Path(work, "archive").rename(archive)

    def _manifest(self, reference: Reference) -> _Manifest:
        if f"sha256:{hashlib.sha256(raw := self._raw(reference)).hexdigest()}" != reference.digest:
            raise RegistryDown(f"{reference.registry} sent something other than {reference}.")
        try:
            return _Manifest.model_validate_json(raw)
        except ValidationError:
            raise _no_image(reference) from None

    def _raw(self, reference: Reference) -> bytes:
        inspect = ["inspect", "--raw", *self._access(reference, ""), f"docker://{reference}"]
        with tempfile.TemporaryDirectory() as work:
            return self._skopeo(reference, inspect, Path(work), _ASKING_SECONDS)

    def _access(self, reference: Reference, prefix: str) -> list[str]:
        on_this_machine = reference.registry.partition(":")[0] in ("localhost", "127.0.0.1")
        return [f"--{prefix}no-creds"] * self.anonymous + [f"--{prefix}tls-verify=false"] * on_this_machine

    def _skopeo(self, reference: Reference, arguments: list[str], work: Path, seconds: float) -> bytes:
        if shutil.which("skopeo") is None:
            raise ImageUnavailable(f"The image {reference} cannot be fetched, as skopeo is not installed.")
        argv = ["skopeo", "--insecure-policy", f"--tmpdir={work}", f"--command-timeout={seconds}s", *arguments]
        pipe, said, next_look = subprocess.PIPE, None, 0.0
        with subprocess.Popen(argv, cwd=work, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe) as skopeo:
            try:
                while said is None:
                    if self.should_stop():
                        raise Interrupted
                    if time.monotonic() > next_look:
                        next_look = time.monotonic() + 1
                        # A manifest may understate its sizes. The layers are there twice while the archive is made.
                        if _size(work) > 2 * limits.IMAGE_BYTES + limits.MB:
                            raise _too_large(reference)
                    with suppress(subprocess.TimeoutExpired):
                        said = skopeo.communicate(timeout=0.1)
            finally:
                skopeo.kill()
        if skopeo.returncode:
            raise _failure(reference, said[1].decode(errors="replace"))
        return said[0]


def _platform(descriptor: _Descriptor) -> str:
    return f"{descriptor.platform.get('os')}/{descriptor.platform.get('architecture')}"


def _size(folder: Path) -> int:
    with suppress(FileNotFoundError):
        return sum(path.lstat().st_size for path in folder.rglob("*"))
    return 0


def _failure(reference: Reference, log: str) -> Exception:
    if (words := os.strerror(errno.ENOSPC)).lower() in log.lower():
        return OSError(errno.ENOSPC, words)
    # The log repeats the name, which may hold any word.
    reason = log.rpartition("msg=")[2].replace(reference.path, "").replace(f":{reference.tag}", "")
    if _NOT_THERE.search(reason) and "dial tcp" not in reason and "proxyconnect" not in reason:
        return BadImage(f"The image {reference} is not in its registry, or is private. Check its name and its tag.")
    if _NO_IMAGE.search(reason):
        return _no_image(reference)
    words = limits.one_line(log.rpartition("msg=")[2])[:500]
    return RegistryDown(f"The image {reference} could not be fetched from {reference.registry}: {words}")


def _no_image(reference: Reference) -> BadImage:
    return BadImage(f"{reference} is not an image in OCI's format or in Docker's.")


def _too_large(reference: Reference) -> BadImage:
    return BadImage(f"The image {reference} is larger than the limit of {limits.IMAGE_BYTES / limits.GB:g} GB.")
