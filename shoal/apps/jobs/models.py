from functools import cached_property

from django.db import models

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark, Verifier, address_of
from shoal.apps.routes.models import Commit, Route
from shoal.apps.runners.models import Runner
from shoal.database.prepared import Prepared
from shoal.recovery.leases import LIVE, Leased, State
from shoal.runner.errors import BadConfig
from shoal.runner.job_config import JobConfig, Resources


class Fault(models.TextChoices):
    """Whose failure it was. Only a route's own count against it."""

    ROUTE = "route"
    BENCHMARK = "benchmark"
    SERVER = "server"


class Origin(models.TextChoices):
    RUN = "run"
    EXPLORATORY = "exploratory"
    UPLOADED = "uploaded"
    RERUN = "rerun"
    # With fresh seeds, before a gain is confirmed.
    RESEEDED = "reseeded"


# No route stands on these, and they get no check.
ASIDE = (Origin.EXPLORATORY, Origin.RERUN, Origin.RESEEDED)
# Those of them that a person asked for.
ASKED_ASIDE = (Origin.EXPLORATORY, Origin.RERUN)
_ORIGIN_WORDS: dict[str, str] = {Origin.UPLOADED: "uploaded, not reproduced", Origin.RESEEDED: "with fresh seeds"}


def name_of_work(branch: str, of_merge: bool, origin: str) -> str:
    if origin != Origin.RUN:
        return f"{branch} ({_ORIGIN_WORDS.get(origin, origin)})"
    return f"{branch} merged with main" if of_merge else branch


class Job(Leased):
    """One computation on one tree. Routes with the same tree share it, while libraries and sandbox stay the same."""

    benchmark = models.ForeignKey(Benchmark, on_delete=models.PROTECT, related_name="jobs")
    tree = models.CharField(max_length=40)
    # The digest of the public data and [job], and a verifier version that has them.
    digest = models.CharField(max_length=71)
    verifier = models.ForeignKey(Verifier, on_delete=models.PROTECT, related_name="+")
    # The route and commit that first asked for it.
    route = models.ForeignKey(Route, on_delete=models.PROTECT, related_name="+")
    commit = models.ForeignKey(Commit, on_delete=models.PROTECT, related_name="+")
    # Whether that commit is the route's merge with main, and not its head.
    of_merge = models.BooleanField(default=False)
    # The person whose turn it takes, and whether it counts against their quota. Main's and merges' jobs are nobody's.
    owner = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")
    counted = models.BooleanField(default=False)
    # The owner's agent that asked for it, against whose share it counts too.
    agent = models.ForeignKey(Account, null=True, on_delete=models.PROTECT, related_name="+")
    priority = models.SmallIntegerField()
    origin = models.CharField(max_length=11, choices=Origin, default=Origin.RUN)
    # Of an exploratory job.
    command = models.TextField(blank=True)
    # What a worker must have free. Zero where the route asks for nothing.
    needs_memory_mb = models.PositiveIntegerField(default=0)
    needs_cores = models.PositiveIntegerField(default=0)
    needs_gpus = models.PositiveSmallIntegerField(default=0)
    needs_labels = models.JSONField(default=list)
    needs_images = models.BooleanField(default=False)
    # Who made the latest attempt, if that was no worker of the server's, and the digest of that attempt's token.
    runner = models.ForeignKey(Runner, null=True, on_delete=models.PROTECT, related_name="jobs")
    machine = models.CharField(max_length=32, blank=True)
    token = models.CharField(max_length=64, blank=True)
    # The $SHOAL_SEED of each of its runs. Empty for uploads, and for jobs that were given none.
    seeds = models.JSONField(default=list)

    fault = models.CharField(max_length=9, choices=Fault, blank=True)
    message = models.TextField(blank=True)
    log = models.CharField(max_length=71, blank=True)
    # Of a failed job's log: the one that most likely says why.
    last_line = models.TextField(blank=True)
    seconds = models.FloatField(null=True)
    peak_memory_mb = models.PositiveIntegerField(null=True)
    sandboxed = models.BooleanField(null=True)
    # What its requirements.txt came to, as name==version.
    packages = models.JSONField(default=list)
    # Of the image that the server gave it, and of the stored file that holds that.
    image_digest = models.CharField(max_length=71, blank=True)
    image_archive = models.CharField(max_length=71, blank=True)
    # Of the worker's Python and libraries.
    versions = models.JSONField(default=dict)
    # Its runner was revoked as untrustworthy, so it stands for nothing.
    discredited = models.BooleanField(default=False)
    # As its runner described it.
    hardware = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["benchmark", "tree", "digest"],
                condition=models.Q(origin=Origin.RUN, state__in=LIVE),
                name="one_live_job_per_tree",
            ),
            models.CheckConstraint(
                condition=~models.Q(state=State.FAILED, fault=""), name="every_failed_job_has_an_owner"
            ),
        ]
        indexes = [
            models.Index(fields=["state", "priority", "id"], name="job_queue"),
            models.Index(fields=["benchmark", "tree"], name="jobs_by_tree"),
            models.Index(fields=["owner", "started_at"], name="jobs_by_owner"),
            models.Index(fields=["benchmark", "id"], name="jobs_by_benchmark"),
            models.Index(fields=["benchmark", "state", "id"], name="jobs_by_state"),
            models.Index(fields=["benchmark", "finished_at"], name="jobs_by_end"),
            models.Index(fields=["benchmark", "owner", "counted", "started_at", "fault"], name="attempts"),
        ]

    def get_absolute_url(self) -> str:
        return f"{address_of(self.benchmark_id)}jobs/{self.id}/"

    @property
    def subject(self) -> str:
        name = name_of_work(self.route.branch, self.of_merge, self.origin)
        # A route's own job needs no such word, as the route is an attempt at one method.
        method = self.commit.method if self.of_merge or self.route.is_main else ""
        return f"{name}, as {method}" if method else name

    @property
    def title(self) -> str:
        """Its subject, as the present viewer may know it."""
        return self.subject if self.route.is_visible else self.route.title

    @property
    def run(self) -> str:
        return self.command or self.verifier.spec.job.run

    @property
    def image(self) -> str:
        """The name of the image that it was given."""
        return (self.image_digest and self.commit.config.image) or ""

    @cached_property
    def resources(self) -> Resources:
        """Its limits. One that asks for too much is given the defaults, under which it fails with the reason."""
        try:
            return self.commit.config.resources(self.verifier.spec.job)
        except BadConfig:
            return JobConfig().resources(self.verifier.spec.job)


class Priority(models.IntegerChoices):
    """Lower goes first. Work that a new verifier causes waits behind what people have just asked for."""

    FRESH = 0
    MAIN_AGAIN = 1
    ROUTE_AGAIN = 2
    # Of results that are no route's head any more, and that only the history shows.
    PAST_AGAIN = 3


class JobLink(models.Model):
    """A route's use of a job, for its head or for the result of merging it."""

    route = models.ForeignKey(Route, on_delete=models.PROTECT, related_name="job_links")
    commit = models.ForeignKey(Commit, on_delete=models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, on_delete=models.PROTECT, related_name="links")
    # False once the route has moved on.
    wanted = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["route", "commit", "job"], name="one_link_per_job")]


class Output(models.Model):
    job = models.ForeignKey(Job, on_delete=models.PROTECT, related_name="outputs")
    name = models.TextField()
    digest = models.CharField(max_length=71)
    size = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "name"], name="one_output_per_name")]


class LogChunk(models.Model):
    """Part of a running job's log. The whole log goes to file storage when the job ends."""

    job = models.ForeignKey(Job, on_delete=models.PROTECT, related_name="log_chunks")
    attempt = models.PositiveIntegerField()
    content = models.BinaryField()
    # How many bytes the log has with it.
    end = models.PositiveIntegerField(default=0)
    # Sentences on the tokens that it showed.
    revoked = models.TextField(blank=True)


@Prepared
def outputs_of(job: int) -> models.QuerySet[Output]:
    return Output.objects.filter(job=job).order_by("id")
