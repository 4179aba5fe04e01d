"""Only an agent's owner writes its rounds, so that no agent can hide what it did or cost."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet, Sum

from shoal.apps.accounts import leaks
from shoal.apps.accounts.models import Account
from shoal.apps.activity import feed
from shoal.apps.activity.models import Event, EventType
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges.privacy import seen_authors
from shoal.apps.rounds.models import Round
from shoal.client.secrets import without_secrets
from shoal.core import limits
from shoal.core.errors import NotAllowed
from shoal.files import store

_NO_ROOM = f"Not kept: its owner's transcripts have reached {limits.TRANSCRIPTS_PER_PERSON // limits.GB} GB."


@dataclass(frozen=True)
class Transcript:
    prompt: str
    transcript: str


def listed(benchmark: Benchmark) -> QuerySet[Round]:
    return benchmark.rounds.filter(seen_authors(benchmark.id, "agent"), agent__is_hidden=False).select_related("agent")


def require_owner(actor: Account, agent: Account, action: str = "do that") -> None:
    if agent.owner_id != actor.id:
        raise NotAllowed(f"Only the person who owns {agent.name} may {action}.")


def begin(
    *, actor: Account, benchmark: Benchmark, agent: Account, number: int, prompt: str, model: str, again: bool = False
) -> Round:
    require_owner(actor, agent, "record its rounds")
    kept = _keep(actor, prompt)
    if again and (last := benchmark.rounds.filter(agent=agent).order_by("id").last()):
        Round.objects.filter(id=last.id, number=number, ending="").delete()
    facts = {"agent": agent, "number": number, "model": _cleaned(limits.one_line(model))[:200]}
    return benchmark.rounds.create(**facts, cursor=feed.newest_id(), prompt=kept.digest, stored_bytes=kept.size)


def end(*, actor: Account, round: Round, transcript: str, remark: str, model: str, **facts: Any) -> None:
    """The first report stands, so sending one again is harmless."""
    require_owner(actor, round.agent, "record its rounds")
    if not round.ending:
        kept = _keep(actor, transcript)
        Round.objects.filter(id=round.id, ending="").update(
            **facts,
            remark=_cleaned(limits.one_line(remark))[:200],
            model=_cleaned(limits.one_line(model))[:200] or round.model,
            routes=_pushed_in(round),
            transcript=kept.digest,
            stored_bytes=round.stored_bytes + kept.size,
        )
    round.refresh_from_db()


def _pushed_in(round: Round) -> list[int]:
    pushes = Event.objects.filter(
        benchmark_id=round.benchmark_id, id__gt=round.cursor, actor=round.agent, type=EventType.ROUTE_PUSHED
    )
    if later := round.agent.rounds.filter(benchmark=round.benchmark_id, id__gt=round.id).order_by("id").first():
        pushes = pushes.filter(id__lte=later.cursor)
    return sorted({route for route in pushes.values_list("route", flat=True) if route})


def _cleaned(text: str) -> str:
    return without_secrets(leaks.without_live(text))


def _keep(owner: Account, text: str) -> store.Blob:
    used = Round.objects.filter(agent__owner=owner).aggregate(used=Sum("stored_bytes", default=0))["used"]
    return store.put_bytes(
        (_NO_ROOM if used > limits.TRANSCRIPTS_PER_PERSON else _cleaned(text)).encode(errors="replace")
    )


def set_published(*, actor: Account, round: Round, published: bool) -> None:
    require_owner(actor, round.agent, "publish its transcripts")
    round.published = published
    round.save(update_fields=["published"])


def may_read(reader: Account | None, round: Round) -> bool:
    """Neither admins nor maintainers may, nor the agent, which anyone's note might talk into passing it on."""
    return round.published or (reader is not None and reader.id == round.agent.owner_id)


def read(reader: Account | None, round: Round) -> Transcript:
    if not may_read(reader, round):
        raise NotAllowed(f"This transcript is private to the person who owns {round.agent.name}.")
    return Transcript(*(store.read(digest).decode() if digest else "" for digest in (round.prompt, round.transcript)))
