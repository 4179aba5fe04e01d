"""A web node's side: packing the trees that workers ask for, and removing them afterwards."""

import tempfile
from datetime import timedelta

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import Q, QuerySet
from django.utils import timezone

from shoal.apps.benchmarks.models import repository_of
from shoal.apps.trees.models import Parcel
from shoal.database.prepared import Prepared
from shoal.files import cache
from shoal.git.process import GitError
from shoal.recovery import outages

# After this its worker has died, or will ask again.
_LIFE = timedelta(hours=1)


def tend_parcels() -> bool:
    """Return whether there were any."""
    parcels = _parcels()
    for parcel in parcels:
        if not parcel.is_wanted or timezone.now() - parcel.asked_at > _LIFE:
            default_storage.delete(parcel.file)
            parcel.delete()
        elif not parcel.is_ready and _claim(parcel):
            _pack(parcel)
    return bool(parcels)


@Prepared
def _parcels() -> QuerySet[Parcel]:
    return Parcel.objects.order_by("asked_at")


def _claim(parcel: Parcel) -> bool:
    """A node that dies while it packs holds the parcel up for one lease. Packing it twice does no harm."""
    now = timezone.now()
    free = Q(claimed_at=None) | Q(claimed_at__lt=now - timedelta(seconds=settings.LEASE_SECONDS))
    return Parcel.objects.filter(free, id=parcel.id, is_ready=False).update(claimed_at=now) == 1


def _pack(parcel: Parcel) -> None:
    with cache.scratch("parcel") as folder, tempfile.TemporaryFile(dir=folder) as file:
        try:
            repository_of(parcel.slug).archive(parcel.tree, file, compressed=True)
        except GitError as error:
            outages.require_room()
            parcel.error = str(error)
        else:
            file.seek(0)
            default_storage.save(parcel.file, File(file))
    if not Parcel.objects.filter(id=parcel.id).update(is_ready=True, error=parcel.error):
        default_storage.delete(parcel.file)
