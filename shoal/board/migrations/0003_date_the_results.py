import hashlib
from collections import defaultdict
from datetime import datetime

from django.db import migrations


def trace_the_checks(apps, schema_editor):
    Check, Provenance, Job = map(apps.get_model, ("checks.Check", "checks.Provenance", "jobs.Job"))
    runs = Job.objects.filter(origin="run").exclude(fault="route").order_by("-id")
    first_runs = {row[:2]: row[2:] for row in runs.values_list("benchmark", "tree", "route", "queued_at").iterator()}
    fields = ("benchmark", "job", "tree", "uploaded", "outputs", "job__route", "job__queued_at")
    checks, rows = Check.objects.filter(verdict__in=("passed", "failed")).order_by("id"), {}
    for benchmark, job, tree, uploaded, outputs, *own in checks.values_list(*fields).iterator():
        route, since = own if uploaded else first_runs.get((benchmark, tree), own)
        fingerprint = "sha256:" + hashlib.sha256(" ".join(sorted(outputs.values())).encode()).hexdigest()
        credit = {"maker_id": route, "route_id": route, "since": since}
        rows[job] = Provenance(benchmark_id=benchmark, job_id=job, fingerprint=fingerprint, **credit)
    Provenance.objects.bulk_create(rows.values(), batch_size=500)


def date_the_disqualifications(apps, schema_editor):
    """A route that had the same outputs before the disqualification goes on standing."""
    Route, Event, Provenance = map(apps.get_model, ("routes.Route", "activity.Event", "checks.Provenance"))
    for route in Route.objects.exclude(disqualified="").filter(is_hidden=False):
        events = Event.objects.filter(benchmark_id=route.benchmark_id, route=route.number, type="route.disqualified")
        at = events.order_by("id").values_list("at", flat=True).last() or route.pushed_at
        outputs = list(Provenance.objects.filter(job=route.standing.job_id).values_list("fingerprint", flat=True))
        others = Route.objects.filter(benchmark=route.benchmark_id, number__gt=0, disqualified="", pushed_at__lt=at)
        heir = others.exclude(state="closed").filter(standing__job__provenance__fingerprint__in=outputs).first()
        Route.objects.filter(id=route.id).update(disqualified_at=at, judged=route.head_id, stands_as=heir)
        if heir:
            Provenance.objects.filter(route=route, fingerprint__in=outputs).update(route=heir)


def date_the_standings(apps, schema_editor):
    """Where other results bear on a route's, upkeep is left to advance it."""
    Benchmark, Provenance = map(apps.get_model, ("benchmarks.Benchmark", "checks.Provenance"))
    for benchmark in Benchmark.objects.all():
        verifier = benchmark.document["verifier"]
        revealed = verifier.get("sealed") and benchmark.reveals.get(str(verifier["sealed"]["seed"]))
        made, equal = Provenance.objects.filter(benchmark=benchmark).in_bulk(), defaultdict(list)
        for each in made.values():
            equal[each.fingerprint].append(each)
        rows = list(benchmark.standings.filter(head_check__verdict__in=("passed", "failed")))
        for row in rows:
            own = made[row.job_id]
            row.since = own.since
            row.after_reveal = bool(revealed) and row.since > datetime.fromisoformat(revealed)
            if len(equal[own.fingerprint]) > 1 or own.route_id != row.route_id or not verifier.get("score"):
                row.verifier = None
        benchmark.standings.model.objects.bulk_update(rows, ["since", "after_reveal", "verifier"], batch_size=200)


class Migration(migrations.Migration):

    dependencies = [("board", "0002_provenance"), ("checks", "0002_provenance"), ("benchmarks", "0002_reveals")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (trace_the_checks, date_the_disqualifications, date_the_standings)
    ]
