import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('benchmarks', '0001_initial'),
        ('checks', '0001_initial'),
        ('jobs', '0001_initial'),
        ('routes', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Standing',
            fields=[
                ('route', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='standing', serialize=False, to='routes.route')),
                ('stage', models.CharField(choices=[('exploring', 'Exploring'), ('computing', 'Computing'), ('verified', 'Verified'), ('adopted', 'Adopted')], max_length=9)),
                ('is_main', models.BooleanField()),
                ('is_closed', models.BooleanField()),
                ('is_hidden', models.BooleanField(default=False)),
                ('pushed_at', models.DateTimeField()),
                ('passing', models.BooleanField(default=False)),
                ('sort_key', models.FloatField(null=True)),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='standings', to='benchmarks.benchmark')),
                ('head_check', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='checks.check')),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.job')),
                ('verifier', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='benchmarks.verifier')),
            ],
            options={
                'indexes': [models.Index(fields=['benchmark', 'sort_key', 'route', 'is_main'], name='leaderboard'), models.Index(fields=['benchmark', 'stage', 'pushed_at', 'is_main', 'is_closed', 'is_hidden'], name='cards'), models.Index(fields=['benchmark', 'pushed_at'], name='latest'), models.Index(fields=['benchmark', 'passing', 'head_check', 'is_main'], name='passing'), models.Index(fields=['benchmark', 'stage', 'route'], name='columns')],
            },
        ),
    ]
