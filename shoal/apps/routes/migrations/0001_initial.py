import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('benchmarks', '0001_initial'),
        ('issues', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Commit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('sha', models.CharField(max_length=40)),
                ('tree', models.CharField(max_length=40)),
                ('subject', models.TextField()),
                ('archive', models.CharField(max_length=71)),
                ('problem', models.TextField(default='')),
                ('asked', models.JSONField(default=dict)),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='commits', to='benchmarks.benchmark')),
            ],
        ),
        migrations.CreateModel(
            name='Route',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('branch', models.CharField(max_length=200)),
                ('state', models.CharField(choices=[('open', 'Open'), ('adopted', 'Adopted'), ('closed', 'Closed')], default='open', max_length=7)),
                ('has_branch', models.BooleanField(default=True)),
                ('wants_job', models.BooleanField(default=True)),
                ('conflicts', models.JSONField(default=list)),
                ('disqualified', models.TextField(blank=True)),
                ('is_hidden', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('pushed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='routes', to=settings.AUTH_USER_MODEL)),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='routes', to='benchmarks.benchmark')),
                ('head', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='routes.commit')),
                ('issue', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='routes', to='issues.issue')),
                ('started_from', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='offshoots', to='routes.route')),
                ('tried_against', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='routes.commit')),
            ],
        ),
        migrations.AddField(
            model_name='commit',
            name='first_route',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='routes.route'),
        ),
        migrations.CreateModel(
            name='Push',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('wanted', models.JSONField()),
                ('wants_jobs', models.BooleanField(default=True)),
                ('settled', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='pushes', to=settings.AUTH_USER_MODEL)),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='pushes', to='benchmarks.benchmark')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('settled', False)), fields=['benchmark'], name='unsettled_pushes')],
            },
        ),
        migrations.AddIndex(
            model_name='route',
            index=models.Index(fields=['benchmark', 'branch'], name='routes_by_branch'),
        ),
        migrations.AddIndex(
            model_name='route',
            index=models.Index(fields=['benchmark', 'author', 'id'], name='routes_by_author'),
        ),
        migrations.AddIndex(
            model_name='route',
            index=models.Index(fields=['benchmark', 'state', 'tried_against'], name='untried_routes'),
        ),
        migrations.AddIndex(
            model_name='route',
            index=models.Index(condition=models.Q(('disqualified__gt', '')), fields=['benchmark'], name='barred'),
        ),
        migrations.AddConstraint(
            model_name='route',
            constraint=models.UniqueConstraint(fields=('benchmark', 'number'), name='one_route_per_number'),
        ),
        migrations.AddConstraint(
            model_name='route',
            constraint=models.UniqueConstraint(condition=models.Q(('has_branch', True)), fields=('benchmark', 'branch'), name='one_route_per_branch'),
        ),
        migrations.AddConstraint(
            model_name='commit',
            constraint=models.UniqueConstraint(fields=('benchmark', 'sha'), name='one_commit_per_id'),
        ),
    ]
