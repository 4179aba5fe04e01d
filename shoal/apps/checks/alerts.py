"""Mailing maintainers that their verifier fails."""

from django.conf import settings

from shoal.apps.accounts import mail
from shoal.apps.checks.models import Check


def mail_maintainers(check: Check) -> None:
    """Once a day for each verifier version, since a broken one fails on every route."""
    if not settings.SENDS_MAIL:
        return
    midnight = check.created_at.replace(hour=0, minute=0, second=0, microsecond=0)
    if check.verifier.checks.filter(fault=check.fault, created_at__gte=midnight, id__lt=check.id).exists():
        return
    benchmark = check.benchmark
    body = (
        f"Verifier v{check.verifier.version} of {benchmark.slug}, which you maintain, gave no verdict:"
        f"\n\n{settings.PUBLIC_URL}{check.get_absolute_url()}\n\nNo more mail about this version is sent today.\n"
    )
    for address in set(benchmark.maintainers.filter(is_suspended=False, email__gt="").values_list("email", flat=True)):
        mail.send(to=address, subject=f"The verifier of {benchmark.slug} failed", body=body)
