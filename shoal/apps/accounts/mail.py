"""Mail, where the operator has set it up."""

import logging
import threading
from functools import partial

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction

from shoal.core.limits import one_line

logger = logging.getLogger(__name__)


def send(*, to: str, subject: str, body: str) -> None:
    """After the commit, and in a thread: the caller neither waits nor fails, and its pace gives nothing away."""
    if settings.SENDS_MAIL:
        deliver = partial(_deliver, to, one_line(subject), body)
        transaction.on_commit(threading.Thread(target=deliver, name="mail").start, robust=True)


def _deliver(to: str, subject: str, body: str) -> None:
    try:
        send_mail(subject, body, None, [to])
    except Exception:
        logger.exception("Could not send the mail %r", subject)
