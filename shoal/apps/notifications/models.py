from django.db import models
from django.utils import timezone

from shoal.apps.accounts.models import Account


class Pace(models.IntegerChoices):
    """The least number of minutes between two mails."""

    QUARTER_HOUR = 15, "every 15 minutes"
    HOUR = 60, "an hour"
    DAY = 1440, "a day"


class Subscription(models.Model):
    """A person's wish for mail. Unsubscribing deletes it, address and all."""

    account = models.OneToOneField(Account, on_delete=models.PROTECT, related_name="subscription")
    address = models.EmailField()
    verdicts = models.BooleanField()
    comments = models.BooleanField()
    reviews = models.BooleanField()
    minutes = models.PositiveIntegerField(choices=Pace)
    # The digest of the secret that was mailed to confirm the address, and when.
    challenge = models.CharField(max_length=64)
    challenged_at = models.DateTimeField(default=timezone.now)
    confirmed_at = models.DateTimeField(null=True)
    # Every mail repeats it, so no hash would do. All that it can do is unsubscribe.
    way_out = models.CharField(max_length=64, unique=True)
    # Every event up to this one is mailed, or is not for this person.
    cursor = models.BigIntegerField(default=0)
    mailed_at = models.DateTimeField(null=True)
    # While a mail is being sent, or after one has failed. Whoever moves it sends.
    held_until = models.DateTimeField(default=timezone.now)
    failed_at = models.DateTimeField(null=True)
