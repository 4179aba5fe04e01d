import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('benchmarks', '0001_initial'),
        ('routes', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('state', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='queued', max_length=10)),
                ('attempt', models.PositiveIntegerField(default=0)),
                ('losses', models.PositiveIntegerField(default=0)),
                ('lease_until', models.DateTimeField(null=True)),
                ('queued_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('started_at', models.DateTimeField(null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('tree', models.CharField(max_length=40)),
                ('digest', models.CharField(max_length=71)),
                ('of_merge', models.BooleanField(default=False)),
                ('counted', models.BooleanField(default=False)),
                ('priority', models.SmallIntegerField()),
                ('origin', models.CharField(choices=[('run', 'Run'), ('exploratory', 'Exploratory'), ('uploaded', 'Uploaded'), ('rerun', 'Rerun')], default='run', max_length=11)),
                ('command', models.TextField(blank=True)),
                ('needs_memory_mb', models.PositiveIntegerField(default=0)),
                ('needs_cores', models.PositiveIntegerField(default=0)),
                ('fault', models.CharField(blank=True, choices=[('route', 'Route'), ('benchmark', 'Benchmark'), ('server', 'Server')], max_length=9)),
                ('message', models.TextField(blank=True)),
                ('log', models.CharField(blank=True, max_length=71)),
                ('seconds', models.FloatField(null=True)),
                ('peak_memory_mb', models.PositiveIntegerField(null=True)),
                ('sandboxed', models.BooleanField(null=True)),
                ('packages', models.JSONField(default=list)),
                ('versions', models.JSONField(default=dict)),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='benchmarks.benchmark')),
                ('commit', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='routes.commit')),
                ('owner', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('route', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='routes.route')),
                ('verifier', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='benchmarks.verifier')),
            ],
        ),
        migrations.CreateModel(
            name='JobLink',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('wanted', models.BooleanField(default=True)),
                ('commit', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='routes.commit')),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='links', to='jobs.job')),
                ('route', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='job_links', to='routes.route')),
            ],
        ),
        migrations.CreateModel(
            name='LogChunk',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempt', models.PositiveIntegerField()),
                ('content', models.BinaryField()),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='log_chunks', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Output',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('digest', models.CharField(max_length=71)),
                ('size', models.BigIntegerField()),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='outputs', to='jobs.job')),
            ],
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['state', 'priority', 'id'], name='job_queue'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['benchmark', 'tree'], name='jobs_by_tree'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['owner', 'started_at'], name='jobs_by_owner'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['benchmark', 'id'], name='jobs_by_benchmark'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['benchmark', 'owner', 'counted', 'started_at', 'fault'], name='attempts'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.UniqueConstraint(condition=models.Q(('origin', 'run'), ('state__in', ['queued', 'running', 'succeeded'])), fields=('benchmark', 'tree', 'digest'), name='one_job_per_tree'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.CheckConstraint(condition=models.Q(('fault', ''), ('state', 'failed'), _negated=True), name='every_failed_job_has_an_owner'),
        ),
        migrations.AddConstraint(
            model_name='joblink',
            constraint=models.UniqueConstraint(fields=('route', 'commit', 'job'), name='one_link_per_job'),
        ),
        migrations.AddConstraint(
            model_name='output',
            constraint=models.UniqueConstraint(fields=('job', 'name'), name='one_output_per_name'),
        ),
    ]
