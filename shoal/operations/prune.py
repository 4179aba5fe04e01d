"""Clearing out what nothing needs any more. It may run while the site serves."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module

from django.conf import settings
from django.utils import timezone

from shoal.apps.benchmarks.models import Benchmark, Upload
from shoal.apps.jobs.backend import environments
from shoal.core.errors import Refusal
from shoal.files import cache, pruning, store
from shoal.operations import named, site

UPLOAD_LIFE = timedelta(days=30)


@dataclass(frozen=True)
class Removed:
    kind: str
    name: str
    bytes: int


def prune(*, grace: timedelta, dry_run: bool = False) -> list[Removed]:
    """`grace` must outlast the time from storing a file to writing the row that names it."""
    site.require_repositories()
    with site.files_held(to_delete=True):
        before = time.time() - grace.total_seconds()
        # With a new database in place of the site's, every file would look unused.
        removed = [*_files(before, dry_run), *_uploads(dry_run)] if Benchmark.objects.exists() else []
    removed += [Removed("environment", path.name, size) for path, size in environments().prune(dry_run=dry_run)]
    if not dry_run:
        cache.clear_abandoned_scratch()
        import_module(settings.SESSION_ENGINE).SessionStore.clear_expired()
    return removed


def _files(before: float, dry_run: bool) -> Iterator[Removed]:
    if not dry_run:
        pruning.clear_leftovers(before=before)
    wanted = set(named.digests())
    if lost := len(wanted - {blob.digest for blob, _ in pruning.stored()}):
        advice = "Check SHOAL_STORAGE_URL, and run `shoal admin fsck`."
        raise Refusal(f"Storage lacks {lost:,} of this site's files, so nothing is pruned. {advice}")
    for blob in pruning.unused(wanted, before=before):
        if dry_run or pruning.remove(blob.digest, before=before):
            yield Removed("file", blob.digest, blob.size)


def _uploads(dry_run: bool) -> Iterator[Removed]:
    """Old ones that became nothing. Their files go at a later pruning, as a request may be using one just now."""
    unused = Upload.objects.filter(created_at__lt=timezone.now() - UPLOAD_LIFE)
    for model, column in named.FILE_COLUMNS:
        if model is not Upload:
            unused = unused.exclude(digest__in=model._default_manager.values(column))
    for upload in unused:
        if not dry_run:
            store.reserve(upload.digest)
            upload.delete()
        yield Removed("upload", upload.digest, 0)
