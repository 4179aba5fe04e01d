"""The whole site's state as Prometheus metrics. Only live work is read, so the cost does not grow with the board."""

import shutil
from collections.abc import Iterator

from django.conf import settings
from django.utils import timezone
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from shoal.apps.activity import feed
from shoal.apps.runners import services as runners
from shoal.apps.workers import services as workers
from shoal.operations.status import QueueStatus, queues
from shoal.recovery import outages


def of_records() -> Iterator[Metric]:
    both = queues(list(workers.alive()))
    for name, meaning, value in (
        ("queued", "Work that waits to start.", lambda queue: queue.queued),
        ("oldest_wait_seconds", "How long the oldest queued work has waited.", _oldest_wait),
        ("running", "Work under way, on runners too.", lambda queue: queue.running),
        ("workers", "Workers that have reported within one lease.", lambda queue: queue.workers),
        ("worker_slots", "How much those workers can run at once.", lambda queue: queue.slots),
    ):
        gauge = GaugeMetricFamily(f"shoal_{name}", meaning, labels=["queue"])
        for queue in both:
            gauge.add_metric([queue.name], value(queue))
        yield gauge
    yield GaugeMetricFamily("shoal_runner_machines", "Runners' machines that are online.", runners.online().count())
    yield CounterMetricFamily("shoal_events", "Events in the site's feed.", feed.newest_id())


def of_disk() -> Iterator[Metric]:
    yield GaugeMetricFamily("shoal_disk_free_bytes", "Room in the fullest folder written to.", outages.least_room()[0])
    home = shutil.disk_usage(settings.HOME)
    yield GaugeMetricFamily("shoal_home_free_bytes", "Room on the home's disk.", home.free)
    yield GaugeMetricFamily("shoal_home_size_bytes", "The size of the home's disk.", home.total)


def _oldest_wait(queue: QueueStatus) -> float:
    return max(0, (timezone.now() - queue.oldest_queued_at).total_seconds()) if queue.oldest_queued_at else 0
