from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account


class Identity(models.Model):
    """A user of a provider, who may sign in as `account`. Only the issuer and the subject say who that is."""

    account = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)
    # What the provider called them, for the person's own page.
    label = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_identity"),
            models.UniqueConstraint(fields=["account", "issuer"], name="one_identity_per_issuer"),
        ]
