"""A job's row as an order, and carrying that out here: its files come from git and storage, and go to storage."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from django.db.models import QuerySet

from shoal.apps.assets.models import Asset as StoredAsset
from shoal.apps.benchmarks.models import files_of
from shoal.apps.challenges import privacy
from shoal.apps.jobs import images, logs
from shoal.apps.jobs.backend import backend
from shoal.apps.jobs.models import Job, Origin
from shoal.apps.trees.checkout import open_tree
from shoal.files import cache, store
from shoal.files.blobs import Blob
from shoal.recovery import outages
from shoal.runner.backends.base import Room
from shoal.runner.carrying_out import carry_out
from shoal.runner.errors import BadImage
from shoal.runner.images import names
from shoal.runner.protocol import Asset, Order, Result, StoredImage
from shoal.sandbox import open_output


def order_of(job: Job) -> Order:
    spec, named = job.verifier.spec, job.commit.config.assets
    assets = _assets_for(job).filter(name__in=named) if named else []
    public = (file for file in files_of(job.verifier_id) if file.path.startswith("data/"))
    return Order(
        job=job.id,
        attempt=job.attempt,
        benchmark=job.benchmark.slug,
        tree=job.commit.source,
        methods=list(job.commit.layout.folders),
        method=job.commit.method,
        table=spec.job.model_copy(update={"run": job.run}),
        by_content=spec.read_by_content,
        exploratory=job.origin == Origin.EXPLORATORY,
        seeds=job.seeds or [0],
        data={file.name: Blob(file.digest, file.size) for file in public},
        assets={each.name: Asset(filename=each.filename, blob=Blob(each.digest, each.size)) for each in assets},
        room=Room(),
        problem=job.commit.problem or _private_image(job),
    )


def _assets_for(job: Job) -> QuerySet[StoredAsset]:
    circle = None if job.route.is_main else privacy.circle_for(job.benchmark, job.route.author)
    return job.benchmark.assets.filter(privacy.assets_in(job.benchmark, circle))


def _private_image(job: Job) -> str:
    if job.benchmark.routes_are_private and (image := job.commit.config.image):
        with suppress(BadImage):  # The job says what is wrong with it.
            if isinstance(source := names.parse(image), names.InAsset) and not _assets_for(job).filter(
                name=source.name
            ):
                return f"The image is {image}, and your team has no such asset."
    return ""


def execute(job: Job, *, should_stop: Callable[[], bool]) -> Result:
    return carry_out(order_of(job), _AtHand(job, should_stop), backend(), should_stop)


class _AtHand:
    def __init__(self, job: Job, should_stop: Callable[[], bool]) -> None:
        self._job, self._should_stop, self._log = job, should_stop, logs.LiveLog(job)

    def scratch(self) -> AbstractContextManager[Path]:
        return cache.scratch("job")

    def tree(self) -> AbstractContextManager[IO[bytes]]:
        return open_tree(self._job.benchmark.slug, self._job.commit.source, should_stop=self._should_stop)

    def lay_out(self, files: dict[str, Blob], folder: Path) -> None:
        cache.lay_out(((name, blob.digest) for name, blob in files.items()), folder)

    def image(self, architecture: str) -> StoredImage:
        return images.settle(self._job, architecture, self._should_stop)

    def show(self, content: bytes) -> None:
        self._log.add(content)

    def keep(self, folder: Path, name: str) -> Blob:
        def stored() -> Blob:
            with open_output(folder, name) as file:
                return store.put(file)

        return outages.patiently(stored, should_stop=self._should_stop, holds_disk=True)

    def keep_log(self, content: bytes, left: Iterable[Blob]) -> str:
        return outages.patiently(partial(logs.finish, self._job, content, left), should_stop=self._should_stop)

    def disk_is_full(self) -> bool:
        return outages.disk_is_full()

    def found_no_room(self, log: bytes) -> bool:
        return outages.found_no_room(log)
