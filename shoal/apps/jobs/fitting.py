"""Which machine can take which job."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from shoal.apps.jobs.models import Job, Origin
from shoal.apps.runners import services as runners
from shoal.apps.runners.models import Machine
from shoal.apps.workers import services as workers
from shoal.recovery.leases import State
from verifiers.text import counted, joined, quoted


class Needs(NamedTuple):
    """What decides a job's place in the queue, and where it can run. The names are those of its row."""

    id: int
    priority: int
    owner_id: int | None
    benchmark_id: int
    counted: bool
    origin: str
    needs_memory_mb: int
    needs_cores: int
    needs_gpus: int
    needs_labels: list[str]
    needs_images: bool
    losses: int
    runner_id: int | None
    agent_id: int | None

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(*(getattr(job, name) for name in cls._fields))

    @classmethod
    def of_all(cls, jobs: QuerySet[Job]) -> list[Self]:
        return [cls(*row) for row in jobs.values_list(*cls._fields)]

    @property
    def wants_a_runner(self) -> bool:
        return bool(self.needs_gpus or self.needs_labels)

    @property
    def suits_an_own_runner(self) -> bool:
        """A rerun and fresh seeds are there to test a result, which its author's own machine cannot do."""
        return self.owner_id is not None and self.origin in (Origin.RUN, Origin.EXPLORATORY)

    @property
    def words(self) -> str:
        amounts = {
            counted(self.needs_gpus, "GPU"): self.needs_gpus,
            f"{self.needs_memory_mb:,} MB": self.needs_memory_mb,
            counted(self.needs_cores, "core"): self.needs_cores,
        }
        labels = [f"the label {quoted(label)}" for label in self.needs_labels]
        tools = ["the tools for images (a sandbox, skopeo and umoci)"] * self.needs_images
        return joined([*(words for words, amount in amounts.items() if amount), *labels, *tools])


@dataclass(frozen=True)
class Fit:
    """What a worker or a runner's machine has, in all or free, and whose jobs it may take."""

    memory_mb: int = 2**31
    cores: int = 2**31
    gpus: int = 0
    labels: frozenset[str] = frozenset()
    runner: int | None = None
    benchmark: int | None = None
    owner: int | None = None
    images: bool = False
    # Its architecture, if that is not the site's. Images, wheels and programs that work elsewhere may fail there.
    only_on_request: str = ""

    @classmethod
    def of(cls, machine: Machine) -> Self:
        offer, runner = machine.offer, machine.runner
        has = offer.memory_mb, offer.cores, offer.gpus, frozenset([*offer.labels, offer.architecture])
        other = "" if offer.architecture == settings.ARCHITECTURE else offer.architecture
        return cls(*has, runner.id, runner.benchmark_id, runner.owner_id, offer.images, other)

    def takes(self, job: Needs) -> bool:
        return (
            self.benchmark in (None, job.benchmark_id)
            and (self.owner is None or (job.owner_id == self.owner and job.suits_an_own_runner))
            and job.needs_memory_mb <= max(0, self.memory_mb)
            and job.needs_cores <= max(0, self.cores)
            and job.needs_gpus <= max(0, self.gpus)
            and self.labels.issuperset(job.needs_labels)
            and (not self.only_on_request or self.only_on_request in job.needs_labels)
            and (self.images or not job.needs_images)
        )


def running_on(machine: Machine) -> QuerySet[Job]:
    return Job.objects.filter(state=State.RUNNING, runner=machine.runner_id, machine=machine.name)


def free_on(machine: Machine, running: Iterable[Job]) -> Fit | None:
    """None while it takes no job at all."""
    fit, held = Fit.of(machine), list(running)
    if machine.runner.is_paused or len(held) >= machine.offer.slots:
        return None
    for job in () if machine.offer.per_job else held:
        fit = replace(
            fit,
            memory_mb=fit.memory_mb - job.needs_memory_mb,
            cores=fit.cores - job.needs_cores,
            gpus=fit.gpus - job.needs_gpus,
        )
    return fit


def everywhere() -> list[Fit]:
    """The whole size of each worker and machine that is taking jobs."""
    machines = runners.taking_jobs(timezone.now())
    here = (Fit(memory_mb, cores, images=images) for memory_mb, cores, images in workers.sizes())
    return list(dict.fromkeys([*here, *map(Fit.of, machines)]))


def is_better_left(job: Needs, fit: Fit, others: Callable[[], list[Fit]]) -> bool:
    """By a participant's own runner if a trusted one could verify it, and by a runner that has just lost it."""
    if fit.runner is None or not (fit.owner or (job.losses and job.runner_id == fit.runner)):
        return False
    return any(each.owner is None and each.runner != fit.runner and each.takes(job) for each in others())
