import hashlib
from datetime import datetime
from functools import cached_property, reduce
from operator import or_

from django.conf import settings
from django.core.cache import cache
from django.db import models, transaction
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.database.append_only import AppendOnly
from shoal.database.ordered_json import DocumentField
from shoal.database.prepared import Prepared
from shoal.git.repository import Repository
from verifiers.audit.report import Audit
from verifiers.benchmark.folder import Entry
from verifiers.benchmark.registry import KINDS
from verifiers.benchmark.spec import Spec
from verifiers.results import coarse
from verifiers.results.check import Controls


def repository_of(slug: str) -> Repository:
    return Repository(settings.REPOSITORIES / f"{slug}.git")


def address_of(benchmark_id: int) -> str:
    """The path of its page. A slug never changes, so rows in a list need not each load their benchmark."""
    if (slug := cache.get(key := f"slug:{benchmark_id}")) is None:
        slug = Benchmark.objects.only("slug").get(id=benchmark_id).slug
        # If its creation is rolled back, another benchmark may get the id.
        transaction.on_commit(lambda: cache.set(key, slug, timeout=None))
    return f"/b/{slug}/"


class Benchmark(models.Model):
    slug = models.SlugField(max_length=64, unique=True)
    title = models.TextField()
    summary = models.TextField()
    statement = models.TextField()
    card = models.TextField()
    # calibration.json, and whether it is `current` and `frozen`. Like the card, it is for maintainers only.
    calibration = DocumentField(null=True)
    # benchmark.toml with today's wording. What it says of scoring is always the current verifier's.
    document = DocumentField()
    # Null only inside the transaction that first publishes the benchmark.
    current = models.ForeignKey("Verifier", null=True, on_delete=models.PROTECT, related_name="+")
    maintainers = models.ManyToManyField(Account, related_name="maintained")
    is_closed = models.BooleanField(default=False)
    # It spares all other benchmarks the question of who is whose teammate.
    has_teams = models.BooleanField(default=False)
    # By a sealed split's seed, when a closing first made it public.
    reveals = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return f"/b/{self.slug}/"

    @property
    def benchmark_id(self) -> int:
        """Makes a benchmark the subject of its own events."""
        return self.id

    @property
    def verifier(self) -> "Verifier":
        assert self.current is not None
        return self.current

    @cached_property
    def spec(self) -> Spec:
        return Spec.model_validate(self.document)

    @property
    def repository(self) -> Repository:
        return repository_of(self.slug)

    @property
    def status(self) -> str:
        if self.is_closed or self.is_past_deadline:
            return "closed"
        return "open" if self.verifier.has_data else "awaiting data"

    @property
    def is_past_deadline(self) -> bool:
        return self.is_late(timezone.now())

    def is_late(self, moment: datetime) -> bool:
        return self.spec.closes_at is not None and moment >= self.spec.closes_at

    @property
    def routes_are_private(self) -> bool:
        return bool(self.document.get("private_routes")) and not self.is_closed

    @property
    def is_challenge(self) -> bool:
        return self.has_teams or bool(self.document.keys() & {"closes_at", "private_routes"})

    def team_of(self, person_id: int) -> set[int]:
        """The people who share routes and a quota with this one, who is among them."""
        seats = self.seats.filter(team__seats__person=person_id, person__isnull=False)
        return {person_id, *(seats.values_list("person", flat=True) if self.has_teams else ())}

    @property
    def revealed_at(self) -> datetime | None:
        """Since when today's sealed part no longer guards against fitting to the test set."""
        # With the same seed, a smaller share's perturbations are all among a larger one's.
        stamp = self.reveals.get(str(self.spec.sealed.seed)) if self.reveals and self.spec.sealed else None
        return datetime.fromisoformat(stamp) if stamp else None

    def is_after_reveal(self, moment: datetime | None) -> bool:
        return bool(moment and (revealed_at := self.revealed_at) and moment > revealed_at)

    def is_maintained_by(self, account: Account) -> bool:
        """An admin maintains every benchmark. An agent has none of its owner's powers."""
        return account.is_admin or self.maintainers.filter(id=account.id).exists()


def superseded(path: str) -> models.Q:
    """`Verifier.is_superseded` for a query, of the verifier at `path`."""
    kinds = (
        {f"{path}__document__verifier__kind": kind, f"{path}__revision": table.revision}
        for kind, table in KINDS.items()
    )
    return ~reduce(or_, (models.Q(**each) for each in kinds))


class Verifier(AppendOnly):
    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="verifiers")
    version = models.PositiveIntegerField()
    digest = models.CharField(max_length=71)
    # Of the public data and [job] alone. Versions that share it share their jobs.
    job_digest = models.CharField(max_length=71)
    revision = models.PositiveIntegerField()
    document = DocumentField()
    measured_controls = DocumentField()
    has_data = models.BooleanField()
    changes = models.JSONField(default=list)
    published_by = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "version"], name="one_verifier_per_version")]

    @cached_property
    def spec(self) -> Spec:
        return Spec.model_validate(self.document)

    @property
    def is_superseded(self) -> bool:
        """Whether Shoal has changed how its kind scores since. Then it gives no more verdicts."""
        return self.revision != self.spec.verifier.revision

    @cached_property
    def controls(self) -> Controls:
        return Controls.model_validate(self.measured_controls)

    @property
    def is_sealed(self) -> bool:
        return self.spec.sealed is not None and not self.controls.unsealed_because

    @property
    def confirms_gains(self) -> bool:
        """A scored table or script with a required bound is a gate. Its passes are asked about, and so no gain is."""
        is_gate = not self.spec.has_units and any(each.role == "required" for each in self.spec.criteria)
        return self.is_sealed and self.spec.verifier.score is not None and not is_gate

    @property
    def sealed_share(self) -> float | None:
        split = self.spec.sealed if self.is_sealed else None
        return split.share or self.controls.sealed_share if split else None

    @property
    def rounds(self) -> bool:
        return coarse.rounds(self.spec, self.controls)

    @cached_property
    def key_digest(self) -> str:
        """Versions with the same answer key share an error budget. A script's key may be any of its files."""
        keys, files = self.spec.verifier.key_files(), self.files.order_by("digest")
        digests = (files.filter(path__in=keys) if keys else files.filter(path__startswith="evaluator/")).values_list(
            "digest", flat=True
        )
        return hashlib.sha256(" ".join(digests).encode()).hexdigest()

    @cached_property
    def all_controls(self) -> Controls:
        """With what is hidden, which is large: each condition's scores, and the sealed part."""
        return Controls.model_validate(_hidden_controls.get(self.id).document)

    @cached_property
    def audit(self) -> Audit | None:
        """None if it has no data, was published before there were audits, or its audit could not finish."""
        stored = VerifierAudit.objects.filter(verifier=self).first()
        return Audit.model_validate(stored.document) if stored else None

    def public_files(self) -> models.QuerySet["VerifierFile"]:
        return self.files.filter(path__startswith="data/").order_by("path")


class HiddenControls(AppendOnly):
    verifier = models.OneToOneField(Verifier, primary_key=True, on_delete=models.PROTECT, related_name="+")
    document = DocumentField()


class VerifierAudit(AppendOnly):
    verifier = models.OneToOneField(Verifier, primary_key=True, on_delete=models.PROTECT, related_name="+")
    document = DocumentField()


class VerifierFile(models.Model):
    """A file under data/ or evaluator/."""

    verifier = models.ForeignKey(Verifier, on_delete=models.PROTECT, related_name="files")
    path = models.TextField()
    digest = models.CharField(max_length=71)
    size = models.BigIntegerField()
    executable = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["verifier", "path"], name="one_file_per_path")]

    @property
    def name(self) -> str:
        return self.path.partition("/")[2]

    @property
    def entry(self) -> Entry:
        return Entry(path=self.path, digest=self.digest, size=self.size, executable=self.executable)


class Upload(models.Model):
    """Proof that an account has a file's content. Knowing a digest is not enough to publish the file."""

    account = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="uploads")
    digest = models.CharField(max_length=71)
    size = models.BigIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "digest"], name="one_upload_per_digest")]


@Prepared
def files_of(verifier: int) -> models.QuerySet[VerifierFile]:
    return VerifierFile.objects.filter(verifier=verifier).order_by("path")


@Prepared
def _hidden_controls(verifier: int) -> models.QuerySet[HiddenControls]:
    return HiddenControls.objects.filter(verifier=verifier)
