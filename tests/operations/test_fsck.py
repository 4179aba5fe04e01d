import json
import shutil
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone
from typer.testing import CliRunner

from shoal.apps.activity.models import Counter, Event
from shoal.apps.benchmarks.models import repository_of
from shoal.apps.issues.models import Issue
from shoal.apps.jobs import services as jobs
from shoal.apps.jobs.models import Job, Output
from shoal.apps.routes.models import Route
from shoal.board.models import Standing
from shoal.cli.commands import app
from shoal.files import store
from shoal.git.repository import KEPT
from shoal.operations.fsck import fsck

pytestmark = pytest.mark.usefixtures("own_storage")


def kinds(**options):
    return [problem.kind for problem in fsck(**options)]


def test_what_can_be_rebuilt_is_found_left_alone_and_then_repaired(site):
    site.checked("good", {"a.txt": "60"})
    head = site.agent.push("stuck", {"a.txt": "61"}).head
    assert fsck() == []
    repository, job = repository_of("sums"), Job.objects.get(state="queued")
    jobs.start(job)
    Job.objects.filter(id=job.id).update(lease_until=timezone.now() - timedelta(hours=1))
    repository.text("update-ref", "-d", "refs/heads/good")
    repository.text("update-ref", "-d", KEPT + head)
    Standing.objects.filter(route__branch="good").update(sort_key=-1000, passing=False)
    Standing.objects.filter(is_main=True).delete()
    Counter.objects.update(value=1)

    events = Event.objects.count()
    assert kinds() == kinds() == ["events", "refs", "refs", "work", "standings", "standings"]
    assert kinds(quick=True) == ["events", "refs", "refs", "work"]
    assert Event.objects.count() == events
    assert all(problem.repaired for problem in fsck(repair=True))
    assert fsck() == []
    site.work()
    assert [site.agent.route(branch)["check"]["score"] for branch in ("good", "stuck")] == [90, 91]


def test_a_branch_made_on_disk_is_recorded(site):
    repository = repository_of("sums")
    repository.move("by-hand", old="", new=repository.branches()["main"])
    assert kinds(repair=True) == ["refs"]
    assert Route.objects.filter(branch="by-hand").exists()
    assert fsck() == []


def test_what_is_lost_is_named_and_fails_the_command(site):
    digest = Output.objects.get().digest
    default_storage.delete(store.name_of(digest))
    default_storage.save(store.name_of(digest), ContentFile(b"rot"))
    assert kinds(quick=True) == []
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM activity_event WHERE id = 2")
    shutil.rmtree(repository_of("sums").path / "objects" / Route.objects.get().head.tree[:2])
    done = CliRunner().invoke(app, ["admin", "fsck", "--repair", "--json"])
    problems = json.loads(done.stdout)["problems"]
    assert (done.exit_code, [each["kind"] for each in problems]) == (1, ["events", "git", "files"])
    assert problems[2]["detail"] == f"{digest}, the content of output {Output.objects.get().id}, is damaged."


def test_tokens_that_are_public_already_are_found_and_revoked(site):
    repository = repository_of("sums")
    repository.text("hash-object", "-w", "--stdin", stdin=f"SHOAL_TOKEN={site.agent.token}".encode())
    site.owner.post("issues/", title="Help")
    Issue.objects.update(body=f"It refuses {site.owner.token}!")
    Job.objects.update(log=store.put_bytes(site.outsider.token.encode()).digest)
    places = [problem.detail.rpartition(", in ")[2].rstrip("0123456789. ") for problem in fsck(repair=True)]
    assert places == ["the repository of sums", "issue", "the log of job"]
    answers = [user.request("GET", "/api/v1/me/") for user in (site.agent, site.owner, site.outsider, site.admin)]
    assert [answer.status_code for answer in answers] == [401, 401, 401, 200]
    assert fsck() == []
