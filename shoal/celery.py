"""The Celery application. A message carries nothing: it only wakes a worker, which then asks the database."""

import logging
import os
import ssl
from enum import StrEnum

from celery import Celery
from django.conf import settings
from django.db import transaction
from kombu import Exchange
from kombu.common import Broadcast

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shoal.settings")
# These would be another application's, and Celery lets them outrank all that is set here.
for _name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[_name]
logger = logging.getLogger(__name__)


class Queue(StrEnum):
    """Each queue has one task, of the same name, so that checks never wait behind long jobs."""

    JOBS = "jobs"
    CHECKS = "checks"


app = Celery("shoal", include=["shoal.tasks"], fixups=[])
app.conf.update(
    task_ignore_result=True,
    # A task is acknowledged as it starts, so no visibility time-out can repeat the message of a long job.
    task_acks_late=False,
    worker_prefetch_multiplier=0,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # A Redis that is full or read-only answers with errors, which would end the worker and its jobs.
    broker_channel_error_retry=True,
    # It touches only tasks that are acknowledged late. Were it off, Celery would warn at each lost connection.
    worker_cancel_long_running_tasks_on_connection_loss=True,
    task_publish_retry=False,
)
if settings.BROKER_URL:
    app.conf.update(
        broker_url=settings.BROKER_URL,
        # Every worker hears every message. Were each for one worker, a busy or small one could swallow it.
        task_queues=[Broadcast(queue.value) for queue in Queue],
        # A request that wakes a worker must not wait long for a broker that is down.
        broker_transport_options={
            "max_retries": 0,
            "socket_connect_timeout": 1,
            "socket_timeout": 2,
            "socket_keepalive": True,
        },
    )
    if settings.BROKER_URL.startswith("rediss:"):
        # Left alone, kombu takes any certificate. Options in the address replace these.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
else:
    _folder = settings.HOME / "queue"
    _folder.mkdir(exist_ok=True)
    app.conf.update(
        broker_url="filesystem://localhost",  # The host means nothing, but kombu warns without one.
        broker_transport="shoal.core.folder_broker:Transport",
        broker_transport_options={"data_folder_in": _folder, "data_folder_out": _folder, "polling_interval": 0.03},
    )


def broker_is_down() -> bool:
    if not settings.BROKER_URL:
        return False
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except Exception:
        return True
    return False


def wake(queue: Queue) -> None:
    """Wake a worker once the current transaction has committed."""

    def send() -> None:
        try:
            # Celery declares no broadcast's exchange, and Redis's transport would then take it for a plain queue.
            declare = [Exchange(queue.value, "fanout")] if settings.BROKER_URL else None
            app.send_task(queue.value, queue=queue.value, ignore_result=True, declare=declare)
        except Exception as error:
            logger.warning("Could not wake the %s worker; it will look by itself. %r", queue, error)

    transaction.on_commit(send)
