"""The feed, for feed readers."""

import re
from html import escape

from django.utils.feedgenerator import Atom1Feed

from shoal.apps.activity.feed import Page
from shoal.apps.benchmarks.models import Benchmark

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_atom(page: Page, benchmark: Benchmark | None, own_url: str) -> str:
    """Newest first, as readers expect."""
    site = page.query.site_url
    title = "Shoal" if benchmark is None else benchmark.title + " (simulated data)" * benchmark.spec.simulated
    atom = Atom1Feed(
        title=_NOT_XML.sub("", title),
        link=site + (benchmark.get_absolute_url() if benchmark else "/"),
        description="",
        feed_url=own_url,
        feed_guid=own_url,
        author_name="Shoal",
    )
    for event in reversed(page.events):
        summary = _NOT_XML.sub("", event.summary)
        atom.add_item(
            title=summary,
            link=site + event.path,
            description=escape(summary),  # Readers take this one for HTML.
            unique_id=f"{site}/activity.json#{event.id}",
            author_name=event.actor.name if event.actor else None,
            pubdate=event.at,
            updateddate=event.at,
            categories=[event.type, event.slug],
        )
    return atom.writeString("utf-8")
