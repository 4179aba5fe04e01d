import django.db.models.deletion
import django.utils.timezone
import shoal.database.ordered_json
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('benchmarks', '0001_initial'),
        ('jobs', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Check',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('tree', models.CharField(max_length=40)),
                ('outputs', models.JSONField()),
                ('verdict', models.CharField(choices=[('passed', 'Passed'), ('failed', 'Failed'), ('invalid', 'Invalid'), ('error', 'Error')], max_length=7)),
                ('fault', models.CharField(blank=True, choices=[('route', 'Route'), ('benchmark', 'Benchmark'), ('server', 'Server')], max_length=9)),
                ('score', models.FloatField(null=True)),
                ('document', shoal.database.ordered_json.DocumentField()),
                ('sandboxed', models.BooleanField()),
                ('uploaded', models.BooleanField(default=False)),
                ('versions', models.JSONField(default=dict)),
                ('flags', models.JSONField(default=list)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='checks', to='benchmarks.benchmark')),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='checks', to='jobs.job')),
                ('verifier', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='checks', to='benchmarks.verifier')),
            ],
        ),
        migrations.CreateModel(
            name='HiddenDetail',
            fields=[
                ('of', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='hidden', serialize=False, to='checks.check')),
                ('units', shoal.database.ordered_json.DocumentField(null=True)),
                ('scorer_output', models.TextField()),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='SealedResult',
            fields=[
                ('of', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='sealed', serialize=False, to='checks.check')),
                ('score', models.FloatField(null=True)),
                ('document', shoal.database.ordered_json.DocumentField()),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Reproduction',
            fields=[
                ('job', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='reproduction', serialize=False, to='jobs.job')),
                ('scores', models.BooleanField()),
                ('document', shoal.database.ordered_json.DocumentField(null=True)),
                ('asked_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('of', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='reproductions', to='checks.check')),
            ],
        ),
        migrations.CreateModel(
            name='Scoring',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('state', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='queued', max_length=10)),
                ('attempt', models.PositiveIntegerField(default=0)),
                ('losses', models.PositiveIntegerField(default=0)),
                ('lease_until', models.DateTimeField(null=True)),
                ('queued_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('started_at', models.DateTimeField(null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('priority', models.SmallIntegerField()),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='scorings', to='jobs.job')),
                ('verifier', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='scorings', to='benchmarks.verifier')),
            ],
        ),
        migrations.AddField(
            model_name='check',
            name='scoring',
            field=models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='checks.scoring'),
        ),
        migrations.AddIndex(
            model_name='scoring',
            index=models.Index(fields=['state', 'priority', 'id'], name='scoring_queue'),
        ),
        migrations.AddConstraint(
            model_name='scoring',
            constraint=models.UniqueConstraint(condition=models.Q(('state__in', ('queued', 'running'))), fields=('job', 'verifier'), name='one_live_scoring'),
        ),
        migrations.AddIndex(
            model_name='check',
            index=models.Index(fields=['verifier', 'tree'], name='checks_by_tree'),
        ),
        migrations.AddIndex(
            model_name='check',
            index=models.Index(fields=['verifier', 'fault'], name='checks_by_fault'),
        ),
        migrations.AddIndex(
            model_name='check',
            index=models.Index(fields=['verifier', 'id'], name='checks_in_order'),
        ),
        migrations.AddIndex(
            model_name='check',
            index=models.Index(fields=['verifier', 'score'], name='checks_by_score'),
        ),
        migrations.AddConstraint(
            model_name='check',
            constraint=models.UniqueConstraint(condition=models.Q(('verdict', 'error'), _negated=True), fields=('job', 'verifier'), name='one_verdict_per_job'),
        ),
    ]
