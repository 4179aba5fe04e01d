import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Counter',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('value', models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigIntegerField(primary_key=True, serialize=False)),
                ('benchmark_id', models.BigIntegerField()),
                ('type', models.CharField(max_length=40)),
                ('at', models.DateTimeField()),
                ('path', models.CharField(max_length=300)),
                ('summary', models.TextField()),
                ('data', models.JSONField()),
                ('route', models.PositiveIntegerField(null=True)),
                ('issue', models.PositiveIntegerField(null=True)),
                ('actor', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='events', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='HiddenEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('event', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='activity.event')),
            ],
        ),
        migrations.CreateModel(
            name='Presence',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('benchmark_id', models.BigIntegerField()),
                ('slot', models.DateTimeField()),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='presences', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(fields=['benchmark_id', 'id'], name='feed'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(fields=['benchmark_id', 'route', 'id'], name='route_timeline'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(fields=['benchmark_id', 'issue', 'id'], name='issue_timeline'),
        ),
        migrations.AddConstraint(
            model_name='hiddenevent',
            constraint=models.UniqueConstraint(fields=('event', 'account'), name='hidden_once'),
        ),
        migrations.AddConstraint(
            model_name='presence',
            constraint=models.UniqueConstraint(fields=('benchmark_id', 'slot', 'account'), name='present_once'),
        ),
    ]
