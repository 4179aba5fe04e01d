"""Signs that a job handed in answers that it had not computed."""

from collections.abc import Callable

from django.db.models import QuerySet

from shoal.apps.assets.models import Asset
from shoal.apps.benchmarks.models import Verifier
from shoal.apps.jobs.models import Job, Output, outputs_of
from shoal.apps.trees.fetching import archive_of
from shoal.database.prepared import Prepared
from shoal.git import archive
from verifiers.results.check import Check
from verifiers.results.leak_flag import near_the_truth
from verifiers.text import quoted


def flags_of(job: Job, verifier: Verifier, check: Check, *, should_stop: Callable[[], bool]) -> list[str]:
    if check.verdict not in ("passed", "failed"):
        return []
    outputs, assets = outputs_of(job.id), dict(_assets_like_outputs(job.id, job.benchmark_id))
    committed = {}
    if not job.commit.problem:
        with archive_of(job.benchmark.slug, job.commit.source, should_stop=should_stop) as file:
            committed = archive.digests(file, {output.size for output in outputs})
    flags = [
        f"Its {output.name} is the {what} {quoted(copies[output.digest])}."
        for output in outputs
        for what, copies in (("committed file", committed), ("asset", assets))
        if output.digest in copies
    ]
    near = near_the_truth(job.benchmark.spec, check, verifier.controls)
    return [*flags, near] if near else flags


@Prepared
def _assets_like_outputs(job: int, benchmark: int) -> QuerySet[Asset, tuple[str, str]]:
    digests = Output.objects.filter(job=job).values("digest")
    return Asset.objects.filter(benchmark=benchmark, digest__in=digests).values_list("digest", "name")
