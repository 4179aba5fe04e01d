from django.db import migrations, models


def look_at_main_again(apps, schema_editor):
    """Upkeep advances a standing that has no verifier."""
    barred = apps.get_model("routes.Route").objects.filter(state="adopted").exclude(disqualified="")
    mains = apps.get_model("board.Standing").objects.filter(is_main=True, benchmark__in=barred.values("benchmark"))
    mains.update(verifier=None)


class Migration(migrations.Migration):

    dependencies = [("board", "0003_date_the_results")]

    operations = [
        migrations.AddField(model_name="standing", name="holds_disqualified", field=models.BooleanField(default=False)),
        migrations.RunPython(look_at_main_again, migrations.RunPython.noop),
    ]
