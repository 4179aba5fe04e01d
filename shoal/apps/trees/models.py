import uuid

from django.db import models
from django.utils import timezone

from shoal.files.store import PARCELS


class Parcel(models.Model):
    """A tree that a worker without the repositories has asked for. A web node packs it, and removes it after use."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    slug = models.CharField(max_length=64)
    tree = models.CharField(max_length=40)
    asked_at = models.DateTimeField(default=timezone.now)
    claimed_at = models.DateTimeField(null=True)
    is_ready = models.BooleanField(default=False)
    is_wanted = models.BooleanField(default=True)
    # git's own words, if it could not pack the tree.
    error = models.TextField(blank=True)

    @property
    def file(self) -> str:
        return PARCELS + self.id.hex
