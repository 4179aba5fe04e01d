from django.db import migrations


def leave_open(apps, schema_editor):
    """A null `sealed` keeps a published version as it is. Without the key, it would get today's default."""
    for name in ("Benchmark", "Verifier"):
        rows = apps.get_model("benchmarks", name).objects
        for number, document in list(rows.values_list("id", "document")):
            if "sealed" not in document["verifier"]:
                document["verifier"]["sealed"] = None
                rows.filter(id=number).update(document=document)


class Migration(migrations.Migration):
    dependencies = [("benchmarks", "0002_reveals")]
    operations = [migrations.RunPython(leave_open, migrations.RunPython.noop)]
