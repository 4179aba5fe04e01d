"""`python -m tests.bench.crowding ROUTES`: fill the site's one benchmark with simulated routes, checks and events.

Each route has a branch, five commits with a job and a check each, ten notes and a hundred events. A suite has this
benchmark alone. Then, for each line of standard input, a hundred agents are seen at work, and a route gets one more
check, which takes a random place on the leaderboard's first page.
"""

import gc
import itertools
import random
import subprocess
import sys
from datetime import timedelta

from shoal.server.startup import load_django

load_django()

from django.core.management.color import no_style  # noqa: E402
from django.db import connection, connections, transaction  # noqa: E402
from django.db.models import F, Max  # noqa: E402
from django.utils import timezone  # noqa: E402

from shoal.apps.accounts.models import Account  # noqa: E402
from shoal.apps.activity import presence, statistics  # noqa: E402
from shoal.apps.activity.models import Counter, Event  # noqa: E402
from shoal.apps.benchmarks.models import Benchmark  # noqa: E402
from shoal.apps.checks.models import Check, HiddenDetail, Provenance, Scoring  # noqa: E402
from shoal.apps.jobs.models import Job, JobLink  # noqa: E402
from shoal.apps.notes.models import Note  # noqa: E402
from shoal.apps.routes.models import Commit, Parent, Route, main_of  # noqa: E402
from shoal.apps.search import services as search  # noqa: E402
from shoal.apps.suites.models import Suite  # noqa: E402
from shoal.board.models import Stage, Standing  # noqa: E402

COMMITS, NOTES, EVENTS, PEOPLE, PAGE = 5, 10, 100, 100, 50
# As in real text, the nth word is n times rarer than the first.
WORDS = ["ridge", "alpha", "holdout", "kernel", *(f"word{number}" for number in range(4, 20_000))]
benchmark, generator, now = Benchmark.objects.get(), random.Random(0), timezone.now()
main, verifier = main_of(benchmark), benchmark.verifier
model, revisions = main.standing.head_check, itertools.count(1000)


def made(rows):
    """As `bulk_create`, which would spend most of the bench's time on building SQL and converting equal values."""
    rows = list(rows)
    table, database = type(rows[0]), connections["default"]
    if table._meta.auto_field:
        for number, row in enumerate(rows, 1 + table.objects.aggregate(last=Max("id", default=0))["last"]):
            row.id = number
    for row in rows:
        row._state.adding, row._state.db = False, "default"

    def column(field):
        last = stored = None
        for row in rows:
            if (value := getattr(row, field.attname)) != last:
                last, stored = value, field.get_db_prep_save(value, database)
            yield stored

    fields = table._meta.concrete_fields
    target = f"{table._meta.db_table} ({', '.join(database.ops.quote_name(each.column) for each in fields)})"
    values = zip(*map(column, fields), strict=True)
    with database.cursor() as cursor:
        if database.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(fields))})", values)
            return rows
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for each in values:
                copy.write_row(each)
        for statement in database.ops.sequence_reset_sql(no_style(), [table]):
            cursor.execute(statement)
    return rows


def commits(count):
    """In git, with the hidden refs that pushes would have left, and packed as the server would have packed them."""
    repository, lines = benchmark.repository, []
    for number in range(count * COMMITS):
        parent = f":{number}" if number % COMMITS else main.head.sha
        lines += [
            f"commit refs/heads/simulated-{number // COMMITS}\nmark :{number + 1}",
            "committer a <a@shoal.invalid> 0 +0000",
            f"data 9\nSimulated\nfrom {parent}\nM 644 inline note.txt\ndata 9\n{number:09}\n",
        ]
    marks = repository.path / "marks"
    subprocess.run(
        ["git", "fast-import", "--quiet", f"--export-marks={marks}"],
        cwd=repository.path,
        input="\n".join(lines),
        text=True,
        check=True,
    )
    shas = [line.split()[1] for line in marks.read_text().splitlines()]
    repository.text("pack-refs", "--all")
    packed = (repository.path / "packed-refs").read_text().splitlines()[1:] + [
        f"{sha} refs/shoal/commits/{sha}" for sha in shas
    ]
    (repository.path / "packed-refs").write_text("".join(f"{line}\n" for line in packed))
    repository.tidy()
    return made(Commit(benchmark=benchmark, sha=sha, tree=sha, subject="Simulated") for sha in shas)


def finished(work, score=None):
    """The check of a new job for each route and commit."""
    shared = {"benchmark": benchmark, "digest": verifier.job_digest, "verifier": verifier, "counted": True}
    done = {"state": "succeeded", "priority": 0}
    jobs = made(
        Job(
            tree=commit.tree,
            route=route,
            commit=commit,
            owner=route.author.owner,
            started_at=route.pushed_at,
            finished_at=route.pushed_at,
            seconds=1,
            **shared,
            **done,
        )
        for route, commit in work
    )
    made(JobLink(route=job.route, commit=job.commit, job=job) for job in jobs)
    origins = ({"job": job, "maker": job.route, "route": job.route, "since": job.started_at} for job in jobs)
    made(Provenance(benchmark=benchmark, fingerprint=each["job"].tree, **each) for each in origins)
    scorings = made(Scoring(job=job, verifier=verifier, **done) for job in jobs)
    return made(check(each.job, each, score or generator.uniform(0, 2 * model.score)) for each in scorings)


def varied(quantities, score):
    factor = generator.uniform(0.5, 1.5)
    return {name: value * factor for name, value in quantities.items()} | {benchmark.spec.verifier.score: score}


def check(job, scoring, score):
    verdict = "passed" if generator.random() < 0.5 else "failed"
    facts = {"tree": job.tree, "outputs": model.outputs, "verdict": verdict, "score": score, "sandboxed": True}
    document = {**model.document, "score": score, "verdict": verdict}
    # So that each sort and group has an order of its own.
    document["quantities"] = varied(document["quantities"], score)
    document["groups"] = {
        column: {name: varied(each, score * generator.uniform(0.99, 1.01)) for name, each in groups.items()}
        for column, groups in document["groups"].items()
    }
    return Check(
        benchmark=benchmark,
        scoring=scoring,
        job=job,
        verifier=verifier,
        document=document,
        created_at=job.started_at,
        **facts,
    )


def standing(route, check):
    stage = Stage.VERIFIED if check.passed else Stage.EXPLORING
    key = check.score if benchmark.spec.verifier.better == "lower" else -check.score
    facts = {"stage": stage, "passing": check.passed, "sort_key": key, "is_main": False, "is_closed": False}
    return Standing(
        route=route,
        benchmark=benchmark,
        verifier=verifier,
        job=check.job,
        head_check=check,
        pushed_at=route.pushed_at,
        since=route.pushed_at,
        revision=next(revisions),
        **facts,
    )


def notes(routes):
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
    written = made(
        Note(
            benchmark=benchmark,
            author=route.author,
            route=route,
            body=" ".join(generator.choices(WORDS, cum_weights=weights, k=40)),
            outcome=generator.choice(["", "worked", "failed"]),
            created_at=route.pushed_at,
        )
        for route in routes
        for _ in range(NOTES)
    )
    made(
        search.passage(benchmark.id, "note", f"notes/{n.id}/", n.body, author=n.author_id, route=n.route.number)
        for n in written
    )


def events(count):
    """Copies of the real ones, which the database makes far sooner than Python would."""
    fields = [field.column for field in Event._meta.fields if field.column != "id"]
    columns = ", ".join(map(connection.ops.quote_name, fields))
    with connection.cursor() as cursor:
        while (have := Event.objects.latest("id").id) < count:
            copies = f"SELECT id + {have}, {columns} FROM activity_event WHERE id <= {count - have}"
            cursor.execute(f"INSERT INTO activity_event (id, {columns}) {copies}")
    Counter.objects.update(value=have)


@transaction.atomic
def fill(count):
    people = made(Account(name=f"simulated-{number}") for number in range(PEOPLE))
    agents = made(Account(name=f"{person.name}-agent", owner=person) for person in people)
    heads = commits(count)
    routes = made(
        Route(
            benchmark=benchmark,
            number=number + 1,
            branch=f"simulated-{number}",
            head=head,
            author=agents[number % PEOPLE],
            tried_against=main.head,
            pushed_at=now - timedelta(minutes=count - number),
        )
        for number, head in enumerate(heads[COMMITS - 1 :: COMMITS])
    )
    Commit.objects.filter(id__gte=heads[0].id).update(first_route=(F("id") - heads[0].id) / COMMITS + routes[0].id)
    checks = finished((routes[number // COMMITS], commit) for number, commit in enumerate(heads))
    made(HiddenDetail(of=each, units=model.hidden.units) for each in checks[COMMITS - 1 :: COMMITS])
    made(map(standing, routes, checks[COMMITS - 1 :: COMMITS]))
    parents = [main, *(routes[generator.randrange(max(0, n - 200), n)] for n in range(1, count))]
    firsts = zip(routes, heads[::COMMITS], parents, strict=True)
    made(Parent(route=route, head=head, parent=parent, commit=parent.head) for route, head, parent in firsts)
    notes(routes)
    events(count * EVENTS)
    Suite.objects.create(slug="crowd", title="Crowd", created_at=routes[0].pushed_at).members.create(
        benchmark=benchmark
    )


@transaction.atomic
def improve(name):
    for agent in Account.objects.filter(owner__isnull=False):
        presence.note(account=agent, benchmark_id=benchmark.id)
    ranked = benchmark.standings.filter(is_main=False).order_by("sort_key")
    route, rival = ranked.last().route, ranked[generator.randrange(PAGE)]
    route.pushed_at = timezone.now()
    commit = Commit.objects.create(benchmark=benchmark, sha=name, tree=name, subject="Simulated")
    gain = -1e-9 if benchmark.spec.verifier.better == "lower" else 1e-9
    [new] = finished([(route, commit)], rival.head_check.score + gain)
    HiddenDetail.objects.create(of=new, units=model.hidden.units)
    standing(route, new).save()
    # Its branch stays where it is, but a suite knows a method by its tree.
    Commit.objects.filter(id=route.head_id).update(tree=name)


if __name__ == "__main__":
    gc.disable()  # It would walk through the million rows again and again.
    fill(int(sys.argv[1]))
    gc.enable()
    statistics.refresh()
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")  # As autovacuum would have, while the rows came in.
    print("filled", flush=True)
    for turn, _ in enumerate(sys.stdin):
        improve(f"{turn:040}")
        print("checked", flush=True)
