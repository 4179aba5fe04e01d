"""From the name in a shoal.toml to a stored archive. Only the server does this, so no runner has a say in a pin."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from django.conf import settings
from django.db.models import Sum

from shoal.apps.benchmarks.models import Verifier
from shoal.apps.images.models import Archive, Pin
from shoal.core import limits
from shoal.files import cache, store
from shoal.files.blobs import Blob
from shoal.runner.errors import BadImage
from shoal.runner.images import names
from shoal.runner.images.names import Reference
from shoal.runner.images.registry import Registry
from shoal.runner.protocol import StoredImage
from shoal.sandbox import Interrupted

_fetching: defaultdict[Reference, threading.Lock] = defaultdict(threading.Lock)


def look_up(name: str, verifier: Verifier) -> Blob | Reference:
    """Asks no registry. Raises BadImage for a name that this site refuses."""
    match source := names.parse(name):
        case names.Reference():
            source.require_allowed(settings.IMAGE_REGISTRIES)
            return source
        case names.InAsset():
            if asset := verifier.benchmark.assets.filter(name=source.name).first():
                return Blob(asset.digest, asset.size)
            advice = "Add it with `shoal asset add`, then run the job again."
            raise BadImage(f"The image is {name}, and the benchmark has no such asset. {advice}")
        case names.InData():
            if file := next((each for each in verifier.public_files() if each.name == source.name), None):
                return Blob(file.digest, file.size)
            raise BadImage(f"The image is {name}, and the benchmark's public data has no such file.")
    raise BadImage(
        f"The image {name} is a path, which only `shoal run` takes. "
        'Add the archive with `shoal asset add`, and write image = "asset:NAME".'
    )


def at_hand(name: str, verifier: Verifier, architecture: str) -> StoredImage | None:
    """None until it has been fetched."""
    if isinstance(source := look_up(name, verifier), Blob):
        return StoredImage(digest=source.digest, archive=source)
    digest = _pinned(source, verifier)
    if archive := digest and _archive(replace(source, digest=digest), architecture):
        return StoredImage(digest=digest, archive=Blob(archive.digest, archive.size))
    return None


def settle(
    name: str, verifier: Verifier, architecture: str, *, owner_id: int | None, should_stop: Callable[[], bool]
) -> StoredImage:
    """The first use of a reference takes as long as its download. Raises BadImage, or ImageUnavailable."""
    # Again if another process has pinned the tag meanwhile, to something else.
    while (found := at_hand(name, verifier, architecture)) is None:
        reference = names.parse(name)
        assert isinstance(reference, Reference)
        registry = Registry(should_stop, anonymous="REGISTRY_AUTH_FILE" not in os.environ)
        with _alone(reference, should_stop):
            pinned = replace(reference, digest=_pinned(reference, verifier) or registry.pin(reference))
            if _archive(pinned, architecture) is None:
                _fetch(registry, pinned, architecture, owner_id)
            # Only now, so that a tag whose image could not be had is free to be put right.
            if not reference.digest:
                Pin.objects.get_or_create(
                    benchmark=verifier.benchmark, reference=str(reference), defaults={"image_digest": pinned.digest}
                )
    return found


def _pinned(reference: Reference, verifier: Verifier) -> str:
    pins = Pin.objects.filter(benchmark=verifier.benchmark_id, reference=str(reference))
    return reference.digest or pins.values_list("image_digest", flat=True).first() or ""


def _archive(pinned: Reference, architecture: str) -> Archive | None:
    return Archive.objects.filter(reference=str(pinned), architecture=architecture).first()


@contextmanager
def _alone(reference: Reference, should_stop: Callable[[], bool]) -> Iterator[None]:
    """Many routes may bring a new image at once."""
    while not _fetching[reference].acquire(timeout=0.1):
        if should_stop():
            raise Interrupted
    try:
        yield
    finally:
        _fetching[reference].release()


def _fetch(registry: Registry, pinned: Reference, architecture: str, owner_id: int | None) -> None:
    held = Archive.objects.filter(owner=owner_id).aggregate(bytes=Sum("size", default=0))["bytes"]
    if owner_id and held >= limits.IMAGES_PER_PERSON:
        raise BadImage(
            f"The image {pinned} is new to this site, and your jobs have already brought the "
            f"{limits.IMAGES_PER_PERSON // limits.GB} GB of images that one person's may. Use one that it has."
        )
    with cache.scratch("image") as folder:
        registry.pull(pinned, architecture, folder / "archive")
        with (folder / "archive").open("rb") as file:
            blob = store.put(file)
    Archive.objects.get_or_create(
        reference=str(pinned), architecture=architecture, defaults={**vars(blob), "owner_id": owner_id}
    )
