"""Live tokens in what others can read. The server lets none in, but a site may hold some from before it looked."""

import logging
import threading
from collections.abc import Iterator

from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import CharField, TextField

from shoal.apps.accounts import leaks
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.jobs.models import Job
from shoal.files import store
from shoal.git import process

logger = logging.getLogger(__name__)

_EVERY_OBJECT = ("cat-file", "--batch", "--batch-all-objects", "--unordered")
_WRITTEN_BY_USERS = ("benchmarks", "assets", "issues", "routes", "jobs", "adoptions")


def revoke_them_once(stop: threading.Event) -> None:
    """At the first start in this home, after an upgrade or a restore. If cut short, the next start does it."""
    if (done := settings.HOME / "tokens-searched").exists():
        return
    try:
        for place, content in _readable():
            if stop.is_set():
                return
            for token in leaks.live_in(content):
                leaks.revoke(token)
                logger.warning("Revoked %s, which others could read in %s.", leaks.named(token), place)
        done.touch()
    except Exception:
        logger.exception("Could not search the site for tokens that others can read")
    finally:
        connection.close()


def published_tokens() -> dict[leaks.AnyToken, str]:
    """Each with one place where it stands."""
    return {token: place for place, content in _readable() for token in leaks.live_in(content)}


def _readable() -> Iterator[tuple[str, bytes]]:
    for benchmark in Benchmark.objects.all():
        with process.reading(benchmark.repository.path, *_EVERY_OBJECT) as objects:
            yield from ((f"the repository of {benchmark.slug}", piece) for piece in leaks.overlapping(objects))
    for model in (model for app in _WRITTEN_BY_USERS for model in apps.get_app_config(app).get_models()):
        for field in (each for each in model._meta.concrete_fields if isinstance(each, CharField | TextField)):
            rows = model._default_manager.filter(**{f"{field.name}__contains": "shoal_"}).values_list("pk", field.name)
            yield from ((f"{model._meta.verbose_name} {pk}", text.encode()) for pk, text in rows)
    for job, log in Job.objects.exclude(log="").values_list("id", "log"):
        if default_storage.exists(store.name_of(log)):
            yield f"the log of job {job}", store.read(log)
