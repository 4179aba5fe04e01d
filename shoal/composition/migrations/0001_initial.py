import django.db.models.deletion
import shoal.database.ordered_json
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('benchmarks', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Composition',
            fields=[
                ('benchmark', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='benchmarks.benchmark')),
                ('wanted', models.CharField(max_length=64)),
                ('claimed', models.CharField(blank=True, max_length=64)),
                ('claimed_at', models.DateTimeField(null=True)),
                ('made', models.CharField(blank=True, max_length=64)),
                ('document', shoal.database.ordered_json.DocumentField(null=True)),
                ('verifier', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='benchmarks.verifier')),
            ],
        ),
    ]
