"""A job's image: whether it needs a machine that runs images, and which image it gets."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from django.core.files.storage import default_storage
from django.db import connection

from shoal.apps.benchmarks.models import Verifier
from shoal.apps.images import services as images
from shoal.apps.jobs.models import Job
from shoal.files import store
from shoal.files.blobs import Blob
from shoal.recovery.leases import State
from shoal.runner.errors import BadImage, ImageUnavailable
from shoal.runner.protocol import ImageAnswer, StoredImage
from shoal.sandbox import Interrupted

logger = logging.getLogger(__name__)

# How long a runner's request waits for a download.
_HOLD_SECONDS = 5
_LOOK_SECONDS = 2

# By job and attempt.
_downloads: dict[tuple[int, int], Future[StoredImage]] = {}


def is_needed(name: str | None, verifier: Verifier) -> bool:
    """If the name is refused, any machine can tell its author so."""
    try:
        return bool(name and images.look_up(name, verifier))
    except BadImage:
        return False


def settle(job: Job, architecture: str, should_stop: Callable[[], bool]) -> StoredImage:
    name = job.commit.config.image or ""
    return _noted(job, images.settle(name, job.verifier, architecture, owner_id=job.owner_id, should_stop=should_stop))


def answer(job: Job, architecture: str) -> ImageAnswer:
    """For a runner, which asks again and again. A download outlasts any request, so it goes on in a thread."""
    key = job.id, job.attempt
    try:
        if found := images.at_hand(job.commit.config.image or "", job.verifier, architecture):
            _downloads.pop(key, None)
            return ImageAnswer(image=_noted(job, found))
        if (download := _downloads.setdefault(key, fresh := Future[StoredImage]())) is fresh:
            threading.Thread(target=_download, args=(job, architecture, fresh), daemon=True).start()
        if not wait([download], _HOLD_SECONDS).done:
            return ImageAnswer()
        _downloads.pop(key, None)
        return ImageAnswer(image=download.result())
    except BadImage as error:
        return ImageAnswer(problem=str(error))
    except ImageUnavailable as error:
        logger.error("Job %d got no image. %s", job.id, error)
        return ImageAnswer(unavailable=True)


def archive_of(job: Job, digest: str) -> Blob | None:
    return Blob(digest, default_storage.size(store.name_of(digest))) if digest == job.image_archive else None


def _download(job: Job, architecture: str, download: Future[StoredImage]) -> None:
    next_look = 0.0

    def is_over() -> bool:
        nonlocal next_look
        if time.monotonic() < next_look:
            return False
        next_look = time.monotonic() + _LOOK_SECONDS
        return not Job.objects.filter(id=job.id, attempt=job.attempt, state=State.RUNNING).exists()

    try:
        download.set_result(settle(job, architecture, is_over))
    except Interrupted:
        _downloads.pop((job.id, job.attempt), None)
        download.set_exception(ImageUnavailable("Its attempt has ended."))
    except Exception as error:
        download.set_exception(error)
    finally:
        connection.close()


def _noted(job: Job, image: StoredImage) -> StoredImage:
    """The receipt has the server's word for the digest, and the job's token opens this archive."""
    attempt = Job.objects.filter(id=job.id, attempt=job.attempt, state=State.RUNNING)
    job.image_digest, job.image_archive = image.digest, image.archive.digest
    attempt.update(image_digest=job.image_digest, image_archive=job.image_archive)
    return image
