"""What `image` may say in shoal.toml: a reference in a registry, or an archive in one of three places."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from shoal.runner.errors import BadImage
from verifiers.text import quoted, some

DOCKER_HUB = "docker.io"
DIGEST = r"sha256:[0-9a-f]{64}"
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    r"(?:(?P<registry>(?:localhost|[a-z0-9-]+(?:\.[a-z0-9-]+)+)(?::[0-9]{1,5})?|[a-z0-9-]+:[0-9]{1,5})/)?"
    rf"(?P<path>{_PART}(?:/{_PART})*)(?::(?P<tag>\w[\w.-]{{0,127}}))?(?:@(?P<digest>{DIGEST}))?",
    re.ASCII,
)
MAX_CHARACTERS = 400


@dataclass(frozen=True)
class Reference:
    registry: str
    path: str
    tag: str
    digest: str

    def __str__(self) -> str:
        """In full, so that two spellings of one reference are equal. A digest leaves a tag with no meaning."""
        return f"{self.registry}/{self.path}{f'@{self.digest}' if self.digest else f':{self.tag}'}"

    def require_allowed(self, registries: Collection[str]) -> None:
        """Each of `registries` is a host, or a host with the start of a path, such as docker.io/rocker."""
        allowed = [each.rstrip("/") for each in registries]
        if not any(f"{self.registry}/{self.path}/".startswith(f"{each}/") for each in allowed):
            rule = f"takes images only from {some(allowed)}" if allowed else "takes images from no registry"
            raise BadImage(
                f"The image {self} is refused, as this site {rule}. Ask an admin to allow its registry, or add "
                'the image\'s archive with `shoal asset add` and write image = "asset:NAME".'
            )


@dataclass(frozen=True)
class InAsset:
    name: str


@dataclass(frozen=True)
class InData:
    """A file of the benchmark's public data."""

    name: str


@dataclass(frozen=True)
class InFile:
    """On one's own machine. No site takes it."""

    path: str


def parse(image: str) -> Reference | InAsset | InData | InFile:
    if len(image) <= MAX_CHARACTERS and image.isprintable():
        if found := re.fullmatch(r"asset:([a-z0-9][a-z0-9._-]{0,63})", image):
            return InAsset(found[1])
        if image.startswith("data:") and not {"", ".", ".."} & set(image.removeprefix("data:").split("/")):
            return InData(image.removeprefix("data:"))
        if image.startswith(("/", "./", "../", "~/")):
            return InFile(image)
        if not image.startswith(("asset:", "data:")) and (
            found := _REFERENCE.fullmatch(image.removeprefix("docker://"))
        ):
            registry, path = found["registry"] or DOCKER_HUB, found["path"]
            path = f"library/{path}" if registry == DOCKER_HUB and "/" not in path else path
            return Reference(registry, path, found["tag"] or "latest", found["digest"] or "")
    raise BadImage(
        f"shoal.toml has image = {quoted(image)}, which names no image. "
        'Write a reference such as "docker.io/rocker/r-ver:4.4.1", or "asset:NAME" for an archive.'
    )
