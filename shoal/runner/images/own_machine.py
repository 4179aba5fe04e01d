"""Finding a tree's image for `shoal run` and `shoal benchmark check`, which fetch from registries themselves."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from shoal.runner.errors import BadImage
from shoal.runner.images import names
from shoal.runner.images.image import Image, architecture
from shoal.runner.images.registry import Registry
from shoal.runner.packages.environments import Environments

_USE_DATA = 'Put its archive in data/, and write image = "data:FILE".'


def _no_asset(name: str) -> Path:
    raise BadImage(f"The image asset:{name} is on a server. {_USE_DATA}")


@dataclass(frozen=True)
class OwnImages:
    data: Path
    environments: Environments
    # What relative paths start from. Without it a path is refused, as it would be by a site.
    checkout: Path | None = None
    fetch_asset: Callable[[str], Path] = _no_asset
    # The digests to which a site has pinned references.
    pins: Callable[[], Mapping[str, str]] = dict

    def find(self, name: str) -> Image:
        match source := names.parse(name):
            case names.Reference():
                return self._pulled(name, source)
            case names.InAsset():
                archive = self.fetch_asset(source.name)
            case names.InData():
                archive = self.data / source.name
            case names.InFile():
                if self.checkout is None:
                    raise BadImage(f"The image {name} is a path, which no site takes. {_USE_DATA}")
                archive = self.checkout / Path(source.path).expanduser()
        if not archive.is_file():
            raise BadImage(f"There is no file for the image {name}. It must be an OCI or a Docker archive.")
        with archive.open("rb") as file:
            return Image(name, f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}", archive)

    def _pulled(self, name: str, reference: names.Reference) -> Image:
        digest = reference.digest or self.pins().get(str(reference)) or Registry().pin(reference)

        def pull(work: Path) -> tuple[Path, list[str]]:
            (draft := work / "pulled").mkdir()
            Registry().pull(replace(reference, digest=digest), architecture(), draft / "archive")
            return draft, []

        return Image(name, digest, self.environments.built(f"archive {digest} {architecture()}", pull) / "archive")
