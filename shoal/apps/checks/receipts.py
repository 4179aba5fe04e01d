"""What a check rests on, and whether running its commit again gives the same."""

from dataclasses import dataclass
from typing import Any

import verifiers.results.check
from shoal.apps.accounts.models import Account
from shoal.apps.activity.services import change
from shoal.apps.checks.models import Check, Reproduction
from shoal.apps.jobs import side_jobs
from shoal.apps.jobs.models import Job
from shoal.recovery.leases import LIVE


def receipt(check: Check) -> dict[str, Any]:
    """All of it is public. Hidden files are not listed, since a small one could be guessed from its digest."""
    job, verifier = check.job, check.verifier
    assets = check.benchmark.assets.filter(name__in=job.commit.config.assets).order_by("name")
    return {
        "benchmark": check.benchmark.slug,
        "check": check.id,
        "verdict": check.verdict,
        "score": check.score,
        "checked_at": check.created_at,
        "sandboxed": check.sandboxed,
        "commit": job.commit.sha,
        "method": check.method,
        "tree": check.tree,
        "job": {
            "id": job.id,
            "origin": job.origin,
            "digest": job.digest,
            "run": job.run,
            "seeds": job.seeds,
            "data": dict(verifier.public_files().values_list("path", "digest")),
            "assets": dict(assets.values_list("name", "digest")),
            "image": job.image or None,
            "image_digest": job.image_digest or None,
            "packages": job.packages,
            "versions": job.versions,
            "runner": job.runner and job.runner.name,
            "discredited": job.discredited,
            "hardware": job.hardware,
        },
        "outputs": check.outputs,
        "verifier": {
            "version": verifier.version,
            "digest": verifier.digest,
            "kind": verifier.spec.verifier.kind,
            "revision": verifier.revision,
            "versions": check.versions,
        },
    }


@change()
def reproduce(*, actor: Account, check: Check) -> Reproduction:
    scores = check.benchmark.is_maintained_by(actor) and check.verifier_id == check.benchmark.current_id
    return Reproduction.objects.create(
        of=check, job=side_jobs.rerun(actor=actor, job=check.job), asked_by=actor, scores=scores
    )


@dataclass(frozen=True)
class Agreement:
    """What is not known, or not for this reader, is None."""

    check: int
    job: Job
    done: bool
    same_outputs: bool | None
    different_outputs: list[str]
    # Libraries and packages that the two runs did not share.
    different_versions: list[str]
    same_score: bool | None
    score: float | None
    verdict: str | None


def agreement(reproduction: Reproduction, reader: Account | None) -> Agreement:
    check, job = reproduction.of, reproduction.job
    outputs = {} if job.discredited else dict(job.outputs.values_list("name", "digest"))
    different = sorted(name for name in {*outputs, *check.outputs} if outputs.get(name) != check.outputs.get(name))
    shown = outputs and reproduction.document and reader and check.benchmark.is_maintained_by(reader)
    again = verifiers.results.check.Check.model_validate(reproduction.document) if shown else None
    return Agreement(
        check=check.id,
        job=job,
        done=not (job.is_live or job.scorings.filter(state__in=LIVE).exists()),
        same_outputs=not different if outputs else None,
        different_outputs=different if outputs else [],
        different_versions=sorted(_pins(job) ^ _pins(check.job)) if job.versions and check.job.versions else [],
        same_score=_same(again, check.result) if again else None,
        score=again.score if again else None,
        verdict=again.verdict if again else None,
    )


def _pins(job: Job) -> set[str]:
    return {*job.packages, *(f"{name}=={version}" for name, version in job.versions.items())}


def _same(again: verifiers.results.check.Check, first: verifiers.results.check.Check) -> bool:
    return (again.verdict, again.score) == (first.verdict, first.score)
