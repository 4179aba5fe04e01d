"""The events of a private route keep their place in the log, and others read them without their words."""

from collections.abc import Sequence

from shoal.apps.accounts.models import Account
from shoal.apps.activity.hiding import blank
from shoal.apps.activity.models import Event, EventType
from shoal.apps.challenges import privacy

# They name no route, and may still be about someone's work.
_OF_THEIR_ACTOR = (EventType.NOTE_ADDED, EventType.NOTE_WITHDRAWN, EventType.ASSET_ADDED, EventType.VERIFIER_FAILED)


def veil(events: Sequence[Event], reader_id: int | None) -> None:
    about = [event for event in events if event.route or event.type in _OF_THEIR_ACTOR]
    private = [each for number in {event.benchmark_id for event in about} for each in privacy.if_private(number)]
    reader = Account.objects.filter(id=reader_id).first() if private and reader_id else None
    for benchmark in private:
        if (circle := privacy.circle_for(benchmark, reader)) is None:
            continue
        own = [event for event in about if event.benchmark_id == benchmark.id]
        routes = benchmark.routes.filter(privacy.routes_in(circle), number__in={event.route for event in own})
        seen = set(routes.values_list("number", flat=True))
        for event in own:
            if not (event.actor_id in circle if event.type in _OF_THEIR_ACTOR else event.route in seen):
                where = f", on route {event.route}" if event.route else ""
                blank(event, f"Private until the close: {event.type}{where}")
