"""A person's share of the trusted runners' GPUs, on one benchmark."""

from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.jobs.models import Fault, Job, Origin

_DAY = timedelta(days=1)


def used(owner_id: int, benchmark_id: int) -> list[tuple[datetime, float]]:
    """When each job of the last 24 hours stops counting, and its hours. One that runs counts at its time limit."""
    jobs = Job.objects.filter(
        owner=owner_id, benchmark=benchmark_id, needs_gpus__gt=0, runner__isnull=False, runner__owner=None
    )
    recent = jobs.filter(started_at__gt=timezone.now() - _DAY, discredited=False)
    recent = recent.exclude(fault=Fault.SERVER).exclude(origin=Origin.RESEEDED)
    return [
        (job.started_at + _DAY, job.needs_gpus * _seconds(job, job.started_at) / 3600)
        for job in recent.select_related("commit", "verifier").order_by("started_at")
        if job.started_at
    ]


def _seconds(job: Job, started_at: datetime) -> float:
    most = job.resources.timeout_s * (len(job.seeds) or 1)
    if job.seconds is not None:
        return job.seconds
    return min(most, (job.finished_at - started_at).total_seconds()) if job.finished_at else most


def used_up_until(owner_id: int, benchmark_id: int) -> datetime | None:
    """None while the person may start another."""
    if not settings.RATE_LIMITS or not (jobs := used(owner_id, benchmark_id)):
        return None
    excess, until = sum(hours for _, hours in jobs) - Benchmark.objects.get(id=benchmark_id).spec.gpu_hours, None
    for expiry, hours in jobs:
        if excess >= 0:
            excess, until = excess - hours, expiry
    return until
