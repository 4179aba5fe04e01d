"""The Celery application. A message carries nothing: it only wakes a worker, which then asks the database."""

import logging
import os
from enum import StrEnum

from celery import Celery
from django.conf import settings
from django.db import transaction

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shoal.settings")
logger = logging.getLogger(__name__)


class Queue(StrEnum):
    """Each queue has one task, of the same name, so that checks never wait behind long jobs."""

    JOBS = "jobs"
    CHECKS = "checks"


app = Celery("shoal", include=["shoal.tasks"], fixups=[])
app.conf.update(
    task_ignore_result=True,
    # Without a limit no message waits for an acknowledgement, which a polling transport sends up to 2 s late.
    worker_prefetch_multiplier=0,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    broker_connection_retry_on_startup=True,
    task_publish_retry=False,
)
if settings.BROKER_URL:
    app.conf.broker_url = settings.BROKER_URL
else:
    _folder = settings.HOME / "queue"
    _folder.mkdir(exist_ok=True)
    app.conf.update(
        broker_url="filesystem://localhost",  # The host means nothing, but kombu warns without one.
        broker_transport="shoal.transport:Transport",
        broker_transport_options={"data_folder_in": _folder, "data_folder_out": _folder, "polling_interval": 0.03},
    )


def wake(queue: Queue) -> None:
    """Wake a worker once the current transaction has committed."""

    def send() -> None:
        try:
            app.send_task(queue.value, queue=queue.value, ignore_result=True)
        except Exception:
            logger.warning("Could not wake the %s worker; the sweeper will try again.", queue, exc_info=True)

    transaction.on_commit(send)
