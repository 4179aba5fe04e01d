from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Verifier
from shoal.database.append_only import AppendOnly


class KeyRelease(AppendOnly):
    """Anyone may read this verifier version's evaluator/ and settings. That cannot be taken back."""

    verifier = models.OneToOneField(Verifier, primary_key=True, on_delete=models.PROTECT, related_name="key_release")
    released_by = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")
    released_at = models.DateTimeField(default=timezone.now)
