from dataclasses import dataclass
from datetime import UTC, datetime

from django.db.models import QuerySet
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import change, record
from shoal.apps.benchmarks.drafts import Draft
from shoal.apps.benchmarks.models import Benchmark, HiddenControls, Verifier, VerifierAudit, VerifierFile
from shoal.authoring.calibration.report import Calibration, fingerprint
from shoal.core.errors import Conflict, NotAllowed
from shoal.database.prepared import Prepared
from verifiers.audit.report import Audit
from verifiers.benchmark import digests
from verifiers.benchmark.spec import Spec
from verifiers.results import coarse
from verifiers.results.check import Controls


@dataclass(frozen=True)
class Published:
    benchmark: Benchmark
    created: bool = False
    new_version: bool = False
    reworded: bool = False


@Prepared
def _locked(number: int) -> QuerySet[Benchmark]:
    return Benchmark.objects.select_for_update(of=["self"], no_key=True).select_related("current").filter(id=number)


def lock(benchmark_id: int) -> Benchmark:
    """Take a benchmark's row for the rest of the transaction. It comes before any other lock, so none can deadlock."""
    found = _locked.get(benchmark_id)
    # After waiting for a publication, PostgreSQL joins the new row to the old verifier, and so to none.
    return found if found.current else _locked.get(benchmark_id)


def require_maintainer(actor: Account, benchmark: Benchmark, action: str) -> None:
    if not benchmark.is_maintained_by(actor):
        raise NotAllowed(f"Only a maintainer of {benchmark.slug} may {action}.", code="not_a_maintainer")


def require_open(benchmark: Benchmark, at: datetime | None = None) -> None:
    """`at` is when the work arrived, if that was not now."""
    if benchmark.spec.closes_at and benchmark.is_late(at or timezone.now()):
        when = f"{benchmark.spec.closes_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
        raise Conflict(
            f"The benchmark {benchmark.slug} closed at {when}, and takes no new work.", code="benchmark_closed"
        )
    if benchmark.is_closed:
        raise Conflict(f"The benchmark {benchmark.slug} is closed, and takes no new work.", code="benchmark_closed")


def require_unreleased_key(benchmark: Benchmark) -> None:
    """Whatever opens a closed benchmark asks this first."""
    released = benchmark.verifiers.filter(key_release__isnull=False)
    if not benchmark.spec.public_key and any(each.key_digest == benchmark.verifier.key_digest for each in released):
        advice = "Publish it with another key, or with public_key = true, and then open it."
        raise Conflict(f"The key of {benchmark.slug} was released, so anyone could win. {advice}", code="key_released")


def may_change(actor: Account | None, author: Account | None, benchmark: Benchmark) -> bool:
    """A thing is open to its author, that agent's owner, the people of their team, and maintainers."""
    if actor and author and (actor.speaks_for(author) or actor.id in benchmark.team_of(author.person_id)):
        return True
    return actor is not None and benchmark.is_maintained_by(actor)


def require_author(actor: Account, author: Account | None, benchmark: Benchmark, action: str) -> None:
    if not may_change(actor, author, benchmark):
        authors = [account.name for account in (author, author and author.owner) if account]
        raise NotAllowed(f"Only {', '.join(authors)}{' and ' * bool(authors)}maintainers may {action}.")


def require_publisher(actor: Account, benchmark: Benchmark | None) -> None:
    if benchmark:
        require_maintainer(actor, benchmark, "publish it again")
    elif not actor.is_admin:
        raise NotAllowed("Only an admin may create a benchmark.", code="not_an_admin")


@change()
def create(*, actor: Account, draft: Draft, controls: Controls) -> Published:
    require_publisher(actor, None)
    benchmark = Benchmark.objects.create(slug=draft.spec.slug, **_wording(draft))
    benchmark.maintainers.add(actor)
    record(EventType.BENCHMARK_OPENED, benchmark, f"{actor.name} opened {benchmark.slug}", actor=actor)
    _add_verifier(actor, benchmark, draft, controls)
    return Published(benchmark, created=True, new_version=True)


@change()
def update(*, actor: Account, benchmark: Benchmark, draft: Draft, controls: Controls) -> Published:
    require_publisher(actor, benchmark)
    wording = _wording(draft)
    reworded = any(getattr(benchmark, name) != value for name, value in wording.items())
    new_version = draft.digest != benchmark.verifier.digest
    if reworded:
        Benchmark.objects.filter(id=benchmark.id).update(**wording)
        benchmark = lock(benchmark.id)
    if new_version:
        _add_verifier(actor, benchmark, draft, controls)
    elif reworded:
        record(EventType.BENCHMARK_UPDATED, benchmark, f"{actor.name} reworded {benchmark.slug}", actor=actor)
    return Published(benchmark, new_version=new_version, reworded=reworded)


@change()
def renew(*, benchmark: Benchmark, draft: Draft, controls: Controls) -> None:
    _add_verifier(None, benchmark, draft, controls)


@change()
def change_table(*, actor: Account, benchmark: Benchmark, draft: Draft, controls: Controls) -> Benchmark:
    """The next version, from the same files and another [verifier]."""
    Benchmark.objects.filter(id=benchmark.id).update(document=draft.spec.model_dump(mode="json"))
    _add_verifier(actor, benchmark := lock(benchmark.id), draft, controls)
    return benchmark


def keep_audit(benchmark: Benchmark, audit: Audit | None) -> None:
    """Of its current verifier, in the transaction that publishes that. One that is stored already stays."""
    if audit:
        document = audit.model_dump(mode="json")
        VerifierAudit.objects.get_or_create(verifier=benchmark.verifier, defaults={"document": document})


def _wording(draft: Draft) -> dict[str, object]:
    return {
        "title": draft.spec.title,
        "summary": draft.spec.summary,
        "statement": draft.statement,
        "card": draft.card,
        "calibration": _calibration(draft),
        "document": draft.spec.model_dump(mode="json"),
    }


def _calibration(draft: Draft) -> dict[str, object] | None:
    if (found := draft.calibration) is None:
        return None
    current = found.measured_on == fingerprint(draft.spec, draft.entries)
    return found.model_dump(mode="json") | {"current": current, "frozen": found.is_frozen_in(draft.spec)}


def _add_verifier(actor: Account | None, benchmark: Benchmark, draft: Draft, controls: Controls) -> None:
    last, entries = benchmark.current, draft.under("data", "evaluator")
    changes = digests.changes(last.spec, [file.entry for file in last.files.all()], draft.spec, entries) if last else []
    changes += ["Shoal's own scoring"] if last and last.is_superseded else []
    shown = coarse.coarsened_controls(controls) if coarse.rounds(draft.spec, controls) else controls
    verifier = Verifier.objects.create(
        benchmark=benchmark,
        version=last.version + 1 if last else 1,
        digest=draft.digest,
        job_digest=digests.job_digest(draft.spec, entries),
        revision=draft.spec.verifier.revision,
        document=draft.spec.model_dump(mode="json"),
        measured_controls=shown.public().model_dump(mode="json"),
        has_data=draft.has_data,
        changes=changes,
        published_by=actor or benchmark.verifier.published_by,
    )
    HiddenControls.objects.create(verifier=verifier, document=controls.model_dump(mode="json"))
    VerifierFile.objects.bulk_create(VerifierFile(verifier=verifier, **entry.model_dump()) for entry in entries)
    _make_current(actor, benchmark, verifier)


def reissue(*, actor: Account | None, benchmark: Benchmark, why: str) -> None:
    """The same verifier as the next version, so that nothing which the last one said stands. It must be locked."""
    last, verifier = benchmark.verifier, Verifier.objects.get(id=benchmark.verifier.id)
    verifier.pk, verifier._state.adding = None, True
    verifier.version, verifier.changes, verifier.created_at = last.version + 1, [why], timezone.now()
    verifier.save()
    HiddenControls.objects.create(verifier=verifier, document=last.all_controls.model_dump(mode="json"))
    VerifierFile.objects.bulk_create(
        VerifierFile(verifier=verifier, **file.entry.model_dump()) for file in last.files.all()
    )
    _make_current(actor, benchmark, verifier)
    keep_audit(benchmark, last.audit)


def _make_current(actor: Account | None, benchmark: Benchmark, verifier: Verifier) -> None:
    benchmark.current, changes = verifier, verifier.changes
    benchmark.save(update_fields=["current"])
    if benchmark.is_closed:
        _note_reveal(benchmark, verifier.spec)
    summary = f"{actor or 'The server'} published verifier v{verifier.version}"
    record(
        EventType.VERIFIER_PUBLISHED,
        benchmark,
        f"{summary}, changing: {', '.join(changes)}" if changes else summary,
        actor=actor,
        version=verifier.version,
        digest=verifier.digest,
        changes=changes,
    )


@change()
def add_maintainer(*, actor: Account, benchmark: Benchmark, account: Account) -> None:
    require_maintainer(actor, lock(benchmark.id), "add maintainers")
    if account.is_suspended:
        raise Conflict(f"{account.name} is suspended, and could maintain nothing.", code="suspended")
    if not benchmark.maintainers.filter(id=account.id).exists():
        benchmark.maintainers.add(account)
        summary = f"{actor.name} made {account.name} a maintainer"
        record(EventType.MAINTAINER_ADDED, benchmark, summary, actor=actor, account=account.name)


@change()
def remove_maintainer(*, actor: Account, benchmark: Benchmark, account: Account) -> None:
    require_maintainer(actor, lock(benchmark.id), "remove maintainers")
    if not benchmark.maintainers.filter(id=account.id).exists():
        raise Conflict(f"{account.name} is not a maintainer of {benchmark.slug}.")
    if not benchmark.maintainers.filter(is_suspended=False).exclude(id=account.id).exists():
        raise Conflict(f"{account.name} is the last maintainer who can act. Add another first.", code="last_maintainer")
    benchmark.maintainers.remove(account)
    summary = f"{actor.name} removed the maintainer {account.name}"
    record(EventType.MAINTAINER_REMOVED, benchmark, summary, actor=actor, account=account.name)


@change()
def set_closed(*, actor: Account | None, benchmark: Benchmark, closed: bool) -> None:
    """With no actor, its deadline has come."""
    current = lock(benchmark.id)
    if actor:
        require_maintainer(actor, current, "close or reopen it")
    if not closed and current.is_past_deadline:
        raise Conflict("Its closes_at has passed. Publish it with a later one, or none, first.", code="past_deadline")
    if not closed:
        require_unreleased_key(current)
    benchmark.is_closed = closed
    if closed:
        _note_reveal(current, current.spec)
    if Benchmark.objects.filter(id=benchmark.id, is_closed=not closed).update(is_closed=closed):
        kind, verb = (EventType.BENCHMARK_CLOSED, "closed") if closed else (EventType.BENCHMARK_REOPENED, "reopened")
        record(kind, benchmark, f"{actor or 'The server'} {verb} {benchmark.slug}", actor=actor)


def _note_reveal(benchmark: Benchmark, spec: Spec) -> None:
    if spec.sealed and benchmark.verifier.is_sealed:
        benchmark.reveals.setdefault(str(spec.sealed.seed), timezone.now().isoformat())
        benchmark.save(update_fields=["reveals"])


def read_card(*, actor: Account, benchmark: Benchmark) -> str:
    require_maintainer(actor, benchmark, "read its card")
    return benchmark.card


def read_calibration(*, actor: Account, benchmark: Benchmark) -> Calibration | None:
    require_maintainer(actor, benchmark, "read its calibration")
    return Calibration.model_validate(benchmark.calibration) if benchmark.calibration else None
