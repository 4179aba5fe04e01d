import hashlib

from django.db import migrations


def fingerprint_checks(apps, schema_editor):
    """Give stored checks their fingerprints, and leave the routes that this may concern for upkeep to advance."""
    Check, Fingerprint, Job, Standing = (
        apps.get_model(name) for name in ("checks.Check", "checks.Fingerprint", "jobs.Job", "board.Standing")
    )
    runs = Job.objects.filter(origin="run", state="succeeded").order_by("-id")
    first_runs = {row[:2]: row[2:] for row in runs.values_list("benchmark", "tree", "route", "queued_at").iterator()}
    fields = ("benchmark", "job", "tree", "uploaded", "outputs", "job__route", "job__queued_at")
    checks, rows = Check.objects.filter(verdict__in=("passed", "failed")).order_by("id"), {}
    for benchmark, job, tree, uploaded, outputs, *own in checks.values_list(*fields).iterator():
        route, since = own if uploaded else first_runs.get((benchmark, tree), own)
        value = "sha256:" + hashlib.sha256(" ".join(sorted(outputs.values())).encode()).hexdigest()
        rows[job] = Fingerprint(benchmark_id=benchmark, job_id=job, value=value, route_id=route, since=since)
    Fingerprint.objects.bulk_create(rows.values(), batch_size=500)

    users = {}
    for row in rows.values():
        users.setdefault((row.benchmark_id, row.value), set()).add(row.route_id)
    for route, job in list(Standing.objects.filter(is_main=False).values_list("route", "job")):
        if job in rows and users[rows[job].benchmark_id, rows[job].value] != {route}:
            Standing.objects.filter(route=route).update(verifier=None)


class Migration(migrations.Migration):

    dependencies = [("board", "0002_same_outputs"), ("checks", "0002_same_outputs")]

    operations = [migrations.RunPython(fingerprint_checks, migrations.RunPython.noop)]
