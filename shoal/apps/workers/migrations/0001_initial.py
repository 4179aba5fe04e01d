import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Worker',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('host', models.CharField(max_length=255)),
                ('process', models.PositiveIntegerField()),
                ('queue', models.CharField(max_length=20)),
                ('slots', models.PositiveIntegerField()),
                ('busy', models.PositiveIntegerField()),
                ('memory_mb', models.PositiveIntegerField()),
                ('cores', models.PositiveIntegerField()),
                ('versions', models.JSONField()),
                ('started_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('seen_at', models.DateTimeField()),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('host', 'process'), name='one_row_per_worker')],
            },
        ),
    ]
