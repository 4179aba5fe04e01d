"""Making a closed benchmark's answer key public, so that anyone can score its outputs again."""

from typing import Any

from django.db.models import QuerySet

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import change, record
from shoal.apps.benchmarks.models import Benchmark, VerifierFile
from shoal.apps.benchmarks.services import lock, require_maintainer
from shoal.apps.releases.models import KeyRelease
from shoal.core.errors import Conflict
from shoal.recovery.leases import LIVE

# What scoring needs of benchmark.toml. The rest, such as the arms of a calibration, stays with the maintainers.
_SETTINGS = {"slug", "title", "summary", "job", "verifier", "criteria"}


def release_of(benchmark: Benchmark) -> KeyRelease | None:
    """Of its current verifier. A later version may hold other secrets, and needs a release of its own."""
    return KeyRelease.objects.filter(verifier=benchmark.verifier).first()


def require_releasable(actor: Account, benchmark: Benchmark) -> None:
    require_maintainer(actor, benchmark, "release its key")
    if not benchmark.is_closed:
        raise Conflict(f"{benchmark.slug} is open. Close it before you release its key.", code="benchmark_open")
    if not benchmark.verifier.has_data:
        raise Conflict(f"{benchmark.slug} was never given its data, so it has no key.", code="no_key")
    # Until a job ends, its author's own runner could hand in the key as the outputs.
    if benchmark.jobs.filter(state__in=LIVE).exists() or benchmark.verifier.scorings.filter(state__in=LIVE).exists():
        raise Conflict("Jobs or checks are still under way. Let them end, or cancel the jobs.", code="not_final")


@change()
def release_key(*, actor: Account, benchmark: Benchmark, version: int) -> KeyRelease:
    """The maintainer names the version, so that one published meanwhile cannot be released unseen."""
    benchmark = lock(benchmark.id)
    require_maintainer(actor, benchmark, "release its key")
    if version != (current := benchmark.verifier.version):
        raise Conflict(f"The current verifier is v{current}, not v{version}. Look again.", code="superseded")
    if release := release_of(benchmark):
        return release
    require_releasable(actor, benchmark)
    summary = f"{actor.name} released the answer key of verifier v{version}"
    record(EventType.KEY_RELEASED, benchmark, summary, actor=actor, version=version, digest=benchmark.verifier.digest)
    return KeyRelease.objects.create(verifier=benchmark.verifier, released_by=actor)


def released_settings(release: KeyRelease) -> dict[str, Any]:
    return release.verifier.spec.model_dump(mode="json", include=_SETTINGS)


def released_files(benchmark: Benchmark) -> QuerySet[VerifierFile]:
    if release_of(benchmark) is None:
        raise Conflict(f"The key of {benchmark.slug} has not been released.", code="not_released")
    return benchmark.verifier.files.filter(path__startswith="evaluator/").order_by("path")
