import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from shoal.apps.accounts import leaks
from shoal.apps.accounts.models import NAME_RULE, Account, MachineToken, validate_name
from shoal.apps.accounts.services import digest_of, require_admin
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import require_maintainer
from shoal.apps.runners.models import Machine, Runner
from shoal.core.errors import Conflict, NotAllowed, Refusal
from shoal.database.prepared import Prepared
from shoal.runner.protocol import HOLD_SECONDS, RUNNER_PREFIX, Offer

# Of those that are not revoked, and of one runner's machines.
RUNNERS_PER_PERSON = 20
MACHINES = 1000
OWN_MACHINES = 20

_ONLINE = timedelta(seconds=HOLD_SECONDS + 20)


@dataclass(frozen=True)
class NewRunner:
    """The only time that its token is known to the server."""

    runner: Runner
    secret: str


def add(*, actor: Account | None, name: str, benchmark: Benchmark | None = None, own: bool = False) -> NewRunner:
    """A trusted runner for the whole site or for `benchmark`, or the actor's `own`. No actor is the operator."""
    if actor and actor.is_agent:
        raise NotAllowed("A runner is added by a person, not by an agent.")
    if own:
        assert actor is not None
        if Runner.objects.filter(owner=actor, token__revoked_at=None).count() >= RUNNERS_PER_PERSON:
            raise Conflict(f"You have {RUNNERS_PER_PERSON} runners, which is the most. Revoke one.", code="too_many")
    elif actor and benchmark:
        require_maintainer(actor, benchmark, "add a trusted runner for it")
    else:
        require_admin(actor, "add a runner for the whole site")
    secret = f"shoal_{secrets.token_hex(32)}"
    try:
        validate_name(name)
        with transaction.atomic():
            token = MachineToken.objects.create(name=name, digest=digest_of(secret), ending=secret[-4:])
            runner = Runner.objects.create(
                name=name, token=token, added_by=actor, benchmark=benchmark, owner=actor if own else None
            )
    except ValidationError:
        raise Refusal(NAME_RULE, code="bad_name") from None
    except IntegrityError:
        raise Conflict(
            f"The name {name} is taken. Receipts name a runner for good, so choose another.", code="name_taken"
        ) from None
    return NewRunner(runner, RUNNER_PREFIX + secret)


def may_manage(actor: Account | None, runner: Runner) -> bool:
    if actor is None or actor.is_admin:
        return True
    if runner.owner_id:
        return runner.owner_id == actor.id
    return bool(runner.benchmark and runner.benchmark.is_maintained_by(actor))


def require_manager(actor: Account | None, runner: Runner, action: str) -> None:
    if not may_manage(actor, runner):
        others = (
            " or its owner" if runner.owner_id else " or a maintainer of its benchmark" if runner.benchmark_id else ""
        )
        raise NotAllowed(f"Only an admin{others} may {action} the runner {runner.name}.")


def set_paused(*, actor: Account | None, runner: Runner, paused: bool) -> None:
    """A paused runner finishes its jobs, and takes no more."""
    require_manager(actor, runner, "pause or resume")
    runner.is_paused = paused
    runner.save(update_fields=["is_paused"])


def revoke_token(*, actor: Account | None, runner: Runner) -> None:
    require_manager(actor, runner, "revoke")
    leaks.revoke(runner.token)
    runner.machines.all().delete()


def in_good_standing() -> QuerySet[Runner]:
    """A runner has no more rights than whoever added it still has."""
    maintains = Benchmark.maintainers.through.objects.filter(
        benchmark=OuterRef("benchmark"), account=OuterRef("added_by")
    )
    has_right = Q(owner__isnull=False) | Q(added_by__is_admin=True) | Q(Exists(maintains))
    return Runner.objects.filter(
        Q(added_by=None) | (Q(added_by__is_suspended=False) & has_right), token__revoked_at=None
    )


def authenticate(secret: str) -> Runner | None:
    if not secret.startswith(RUNNER_PREFIX):
        return None
    return in_good_standing().filter(token__digest=digest_of(secret.removeprefix(RUNNER_PREFIX))).first()


def report(*, runner: Runner, name: str, offer: Offer) -> Machine:
    """Say that this machine is online."""
    if runner.is_trusted and not offer.sandboxed:
        raise Conflict(
            "A trusted runner needs a sandbox, or any job could read its token. See `shoal doctor --runner`.",
            code="no_sandbox",
        )
    state = {"document": offer.model_dump(mode="json"), "online_until": timezone.now() + _ONLINE}
    if not runner.machines.filter(name=name).update(**state):
        runner.machines.filter(online_until__lt=timezone.now()).delete()
        if runner.machines.count() >= (most := MACHINES if runner.is_trusted else OWN_MACHINES):
            raise Conflict(
                f"The runner {runner.name} has {most:,} machines online, which is the most.", code="too_many"
            )
        Machine.objects.bulk_create([Machine(runner=runner, name=name, **state)], ignore_conflicts=True)
    return Machine(runner=runner, name=name, **state)


def went_away(machine: Machine) -> None:
    """Its connection was closed. It may have asked again since."""
    same = Machine.objects.filter(runner=machine.runner_id, name=machine.name, online_until=machine.online_until)
    same.update(online_until=timezone.now())


def online(now: datetime | None = None) -> QuerySet[Machine]:
    machines = Machine.objects.filter(online_until__gt=now or timezone.now(), runner__in=in_good_standing())
    return machines.select_related("runner")


@Prepared
def taking_jobs(now: datetime) -> QuerySet[Machine]:
    return online(now).filter(runner__is_paused=False)
