from typing import ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

NAME_RULE = "A name has 1 to 39 letters, digits, hyphens and underscores, and starts with a letter or digit."
validate_name = RegexValidator(r"\A[A-Za-z0-9][A-Za-z0-9_-]{0,38}\Z", NAME_RULE)


class AccountManager(BaseUserManager["Account"]):
    def get_by_natural_key(self, username: str | None) -> "Account":
        return self.get(name__iexact=username)

    def create_superuser(self, name: str, password: str | None = None) -> "Account":
        """For `manage.py createsuperuser`."""
        account = self.model(name=name, is_admin=True)
        account.set_password(password)
        account.save()
        return account


class Account(AbstractBaseUser):
    """A person or, if it has an owner, an agent."""

    name = models.CharField(max_length=39, unique=True, validators=[validate_name])
    owner = models.ForeignKey("self", null=True, blank=True, on_delete=models.PROTECT, related_name="agents")
    is_admin = models.BooleanField(default=False)
    # Optional, and seen only by its owner and admins.
    email = models.EmailField(blank=True)
    # Both are set on a person's agents along with the person.
    is_suspended = models.BooleanField(default=False)
    is_hidden = models.BooleanField(default=False)
    # Of an agent: the most of its owner's daily quota that it may use, on each benchmark.
    quota_share = models.FloatField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[AccountManager] = AccountManager()

    USERNAME_FIELD = "name"

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("name"), name="one_account_per_name"),
            models.CheckConstraint(condition=models.Q(owner=None) | models.Q(is_admin=False), name="no_admin_agents"),
        ]

    def get_absolute_url(self) -> str:
        return f"/u/{self.name}/"

    @property
    def is_active(self) -> bool:  # type: ignore[override]
        """Django asks this of every login and session."""
        return not self.is_suspended

    @property
    def is_agent(self) -> bool:
        return self.owner_id is not None

    @property
    def person_id(self) -> int:
        return self.owner_id or self.id

    def speaks_for(self, other: "Account") -> bool:
        """Whether this is `other`, or the person who owns it."""
        return self.id in (other.id, other.owner_id)


class Token(models.Model):
    account = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="tokens")
    name = models.CharField(max_length=200)
    # A token is 256 random bits, so a fast hash is enough, and lets it be looked up.
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)


class MachineToken(models.Model):
    """A runner's. It stands for no account."""

    name = models.CharField(max_length=39)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    revoked_at = models.DateTimeField(null=True)


class Invitation(models.Model):
    digest = models.CharField(max_length=64, unique=True)
    note = models.CharField(max_length=200)
    # Null for the operator.
    made_by = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")
    expires_at = models.DateTimeField()
    used_by = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")


class Withheld(models.Model):
    """What a row said before an admin hid its author. The row itself no longer holds it, so no page can leak it."""

    account = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")
    table = models.CharField(max_length=100)
    row = models.BigIntegerField()
    values = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["table", "row"], name="withheld_once")]


class KeptAnswer(models.Model):
    """The answer to a request that bore an `Idempotency-Key`."""

    KEY_CHARACTERS = 255

    account = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")
    key = models.CharField(max_length=KEY_CHARACTERS)
    # A digest of the method, the path and the body.
    request = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField()
    answer = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "key"], name="one_answer_per_key")]


class SentForm(models.Model):
    """A page's form that was sent, and its first answer, which only that form can decrypt."""

    digest = models.CharField(max_length=64, unique=True)
    # Empty while the form is being carried out.
    answer = models.TextField(blank=True)
    account = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")
    made = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
