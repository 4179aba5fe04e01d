"""Sending each person one mail for all their news, no more often than they wish."""

import logging
import threading
from datetime import timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from shoal.apps.activity import feed
from shoal.apps.notifications import news
from shoal.apps.notifications.models import Pace, Subscription
from shoal.apps.notifications.services import PAGE
from shoal.core.limits import one_line
from shoal.database.connections import spare_connection
from shoal.recovery.chores import surviving

logger = logging.getLogger(__name__)

# How long a sender has for one mail. One that failed, or whose sender died, is tried again after it.
RETRY = timedelta(minutes=10)


def keep_mailing(stop: threading.Event) -> None:
    """Run until `stop` is set. A mail server can be slow, so this has a thread of its own."""
    while settings.SENDS_MAIL and not stop.wait(settings.LEASE_SECONDS):
        with surviving("Mailing notifications"):
            mail_all(stop)
        connection.close()


def mail_all(stop: threading.Event) -> None:
    for number in list(_due().values_list("id", flat=True)):
        with surviving("Mailing a notification"):
            if not stop.is_set() and (subscription := _due().select_related("account").filter(id=number).first()):
                _mail(subscription)


def _due() -> QuerySet[Subscription]:
    now, rested = timezone.now(), Q(mailed_at=None)
    for minutes in Pace.values:
        rested |= Q(minutes=minutes, mailed_at__lte=now - timedelta(minutes=minutes))
    confirmed = Subscription.objects.filter(account__is_suspended=False).exclude(confirmed_at=None)
    return confirmed.filter(rested, held_until__lte=now, cursor__lt=feed.newest_id())


def _mail(subscription: Subscription) -> None:
    newest = feed.newest_id()
    # It matches nothing once another web node has taken this mail, or the person has changed the address.
    same = Subscription.objects.filter(id=subscription.id, way_out=subscription.way_out, cursor=subscription.cursor)
    untaken = same.filter(held_until=subscription.held_until)
    if not (sections := news.gather(subscription, until=newest)):
        untaken.update(cursor=newest)
        return
    if not untaken.update(held_until=timezone.now() + RETRY):
        return
    spare_connection()
    try:
        _message(subscription, sections).send()
    except (OSError, ValueError) as error:  # smtplib's errors are OSErrors.
        logger.warning("Could not mail %s's notifications, and will try again: %r", subscription.account.name, error)
        same.update(failed_at=timezone.now())
    else:
        same.update(cursor=newest, mailed_at=timezone.now(), held_until=timezone.now(), failed_at=None)


def _message(subscription: Subscription, sections: list[news.Section]) -> EmailMessage:
    """Plain text. No header holds a word of any user's but the address."""
    site, lines = settings.PUBLIC_URL, []
    way_out = f"{site}/unsubscribe/?token={subscription.way_out}"
    for section in sections:
        lines += [section.title, ""]
        for item in section.items:
            lines += [f"* {one_line(item.sentence)}", f"  {site}{item.path}"]
        lines += [f"* And {section.unlisted:,} more.", ""] if section.unlisted else [""]
    lines += ["-- ", f"{subscription.account.name} asked for this mail.", f"Change what comes: {site}{PAGE}"]
    headers = {
        "List-Unsubscribe": f"<{way_out}>",
        "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
        "Auto-Submitted": "auto-generated",
    }
    subject = f"Shoal: {', '.join(section.tally for section in sections)}"
    body = "\n".join([*lines, f"Stop it: {way_out}", ""])
    return EmailMessage(subject, body, to=[subscription.address], headers=headers)
