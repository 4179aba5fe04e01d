import django.db.models.deletion
import django.utils.timezone
import shoal.database.ordered_json
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Verifier',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.PositiveIntegerField()),
                ('digest', models.CharField(max_length=71)),
                ('job_digest', models.CharField(max_length=71)),
                ('revision', models.PositiveIntegerField()),
                ('document', shoal.database.ordered_json.DocumentField()),
                ('measured_controls', shoal.database.ordered_json.DocumentField()),
                ('has_data', models.BooleanField()),
                ('changes', models.JSONField(default=list)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Benchmark',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField(max_length=64, unique=True)),
                ('title', models.TextField()),
                ('summary', models.TextField()),
                ('statement', models.TextField()),
                ('card', models.TextField()),
                ('calibration', shoal.database.ordered_json.DocumentField(null=True)),
                ('document', shoal.database.ordered_json.DocumentField()),
                ('is_closed', models.BooleanField(default=False)),
                ('revealed', models.JSONField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('maintainers', models.ManyToManyField(related_name='maintained', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='HiddenControls',
            fields=[
                ('verifier', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='benchmarks.verifier')),
                ('document', shoal.database.ordered_json.DocumentField()),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.AddField(
            model_name='verifier',
            name='benchmark',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='verifiers', to='benchmarks.benchmark'),
        ),
        migrations.AddField(
            model_name='verifier',
            name='published_by',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='benchmark',
            name='current',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='benchmarks.verifier'),
        ),
        migrations.CreateModel(
            name='Upload',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=71)),
                ('size', models.BigIntegerField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='uploads', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='VerifierFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('path', models.TextField()),
                ('digest', models.CharField(max_length=71)),
                ('size', models.BigIntegerField()),
                ('executable', models.BooleanField()),
                ('verifier', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='files', to='benchmarks.verifier')),
            ],
        ),
        migrations.AddConstraint(
            model_name='verifier',
            constraint=models.UniqueConstraint(fields=('benchmark', 'version'), name='one_verifier_per_version'),
        ),
        migrations.AddConstraint(
            model_name='upload',
            constraint=models.UniqueConstraint(fields=('account', 'digest'), name='one_upload_per_digest'),
        ),
        migrations.AddConstraint(
            model_name='verifierfile',
            constraint=models.UniqueConstraint(fields=('verifier', 'path'), name='one_file_per_path'),
        ),
    ]
