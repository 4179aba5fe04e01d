from django.db import migrations, models


def date_the_reveals(apps, schema_editor):
    """A split became public at the first closing after it was published, or at once if the benchmark was closed."""
    Benchmark, Event = apps.get_model("benchmarks.Benchmark"), apps.get_model("activity.Event")
    for benchmark in Benchmark.objects.all():
        events = Event.objects.filter(benchmark_id=benchmark.id, type__in=("benchmark.closed", "benchmark.reopened"))
        steps = [*events.values_list("at", "type"), *benchmark.verifiers.values_list("created_at", "document")]
        is_closed, sealed = False, None
        for at, step in sorted(steps, key=lambda each: each[0]):
            if isinstance(step, str):
                is_closed = step == "benchmark.closed"
            else:
                sealed = step["verifier"].get("sealed")
            if is_closed and sealed:
                benchmark.reveals.setdefault(str(sealed["seed"]), at.isoformat())
        benchmark.save(update_fields=["reveals"])


class Migration(migrations.Migration):

    dependencies = [("benchmarks", "0001_initial"), ("activity", "0001_initial")]

    operations = [
        migrations.RemoveField(model_name="benchmark", name="revealed"),
        migrations.AddField(model_name="benchmark", name="reveals", field=models.JSONField(default=dict)),
        migrations.RunPython(date_the_reveals, migrations.RunPython.noop),
    ]
