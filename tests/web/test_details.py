"""Small things that the pages must tell truly."""

import html
import re
import subprocess
from datetime import timedelta

from django.utils import timezone

from shoal.apps.accounts.services import find_account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.issues.models import Issue
from shoal.apps.jobs import services as jobs
from shoal.apps.jobs.models import Job
from shoal.flow import hiding, suspending, teamwork
from tests.support.html import part, text


def twin_of(user, path):
    address = re.search(r'type="application/json" href="(.*?)"', user.page(path))[1]
    return user.request("GET", html.unescape(address)).json()


def test_the_join_pages_commands_work_for_each_who_copies_them(site):
    for user in (site.owner, site.outsider):
        start, finish = (
            html.unescape(each)
            for each in re.findall(r"<pre[^>]*>(?:<code>)?(git (?:clone [^<]*switch|add)[^<]*)", user.page("join/"))
        )
        (folder := site.folder / user.name).mkdir()
        login = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.extraHeader"}
        login |= {"GIT_CONFIG_VALUE_0": f"Authorization: Bearer {user.token}", **user.clone().environment}
        subprocess.run(["sh", "-ec", f"{start}\necho 50 > new.txt\n{finish}"], cwd=folder, env=login, check=True)
    site.work()
    routes = site.visitor.get("routes/")["results"]
    assert [(each["author"], each["check"]["score"]) for each in routes] == [("outsider", 90), ("owner", 90)]


def test_a_lists_json_has_the_rows_of_its_page(site):
    for number in range(53):
        Benchmark.objects.get().issues.create(number=number + 1, title="Idea", author=find_account("owner"))
    assert [each["number"] for each in twin_of(site.visitor, "issues/?page=2")["results"]] == [3, 2, 1]
    assert len(twin_of(site.visitor, "issues/")["results"]) == 50
    site.agent.push("stays", {"a.txt": "60"})
    site.agent.push("goes", {"a.txt": "61"}).git("push", "origin", ":goes")
    assert [each["branch"] for each in twin_of(site.visitor, "board/")["results"]] == ["stays"]


def test_activity_on_the_pages_renews_a_claim_and_a_push_tells_of_anothers(site):
    owner = site.owner.logged_in()
    del owner.http.headers["Authorization"]
    owner.submit("issues/new/", action="save", title="Idea")
    owner.submit("issues/1/", action="claim")
    for act in (lambda: owner.submit("issues/1/", action="comment", body="Still on it."), teamwork.tend_claims):
        Issue.objects.update(claimed_until=timezone.now() + timedelta(minutes=1))
        act()
        assert Issue.objects.get().claimed_until > timezone.now() + timedelta(minutes=119)
    clone = site.outsider.clone()
    assert "owner holds issue #1" in clone.git("push", "origin", "HEAD:refs/heads/1-mine")


def test_the_push_that_resolves_a_conflict_ends_its_banner(site):
    clone = site.checked("mine", {"a.txt": "60"})
    site.checked("theirs", {"a.txt": "65"}, by=site.outsider)
    site.admin.adopt("theirs")
    teamwork.look_for_conflicts()
    assert "conflicts with main</b>" in site.visitor.page("routes/1/")
    clone.git("pull", "--no-rebase", "--strategy=ours", "--no-edit", "origin", "main")
    clone.git("push", "origin", "HEAD:refs/heads/mine")
    assert "conflicts with main</b>" not in site.visitor.page("routes/1/")


def test_a_jobs_message_shows_its_command_as_code_and_the_branch_menu_keeps_the_path(site):
    site.checked("broken", {"run.sh": "exit 3"})
    for page in ("routes/1/", "jobs/", f"jobs/{site.visitor.route('broken')['job']['id']}/", "activity/"):
        assert "<code>sh run.sh</code> exited" in site.visitor.page(page)
    assert 'href="/b/sums/code/route-1/run.sh">broken<' in site.visitor.page("code/main/run.sh")


def test_a_hidden_account_is_listed_nowhere_and_its_adopted_issue_stays_closed(site):
    site.admin.post("maintainers/", name="agent")
    site.agent.post("issues/", title="Idea")
    site.checked("1-idea", {"a.txt": "60"}, by=site.outsider)
    hiding.hide(actor=None, account=find_account("agent"))
    for page in ("", "maintainers/", "/u/owner/"):
        assert 'href="/u/agent/"' not in site.visitor.page(page), page
    lists = (
        site.visitor.get("now/")["at_work"],
        site.visitor.get("maintainers/"),
        site.visitor.get("/api/v1/accounts/owner/")["agents"],
    )
    assert "'agent'," not in str(lists).replace("]", ",").replace("'is_agent'", "")
    assert site.admin.adopt("1-idea").status_code == 201
    hiding.unhide(actor=None, account=find_account("agent"))
    assert site.visitor.get("issues/1/")["state"] == "closed"


def test_a_suspended_account_maintains_nothing_and_its_job_says_why_it_ended(site):
    site.admin.post("maintainers/", name="outsider")
    site.outsider.push("idea", {"a.txt": "60"})
    job = site.visitor.route("idea")["job"]["id"]
    for name in ("outsider", "owner"):
        suspending.suspend(actor=None, account=find_account(name))
    assert site.visitor.get(f"jobs/{job}/")["message"] == "Its account was suspended."
    admin = site.admin.logged_in()
    assert ("Run again" in admin.page(f"jobs/{job}/"), "Run it" in admin.page("routes/1/")) == (False, False)
    assert site.admin.post("routes/1/run/").json()["code"] == "suspended"
    assert site.admin.post("maintainers/", name="owner").json()["code"] == "suspended"
    assert site.admin.request("DELETE", "maintainers/admin/").json()["code"] == "last_maintainer"


def test_a_disqualified_route_says_so_though_it_was_adopted(site):
    site.checked("idea", {"a.txt": "60"})
    site.admin.adopt("idea")
    site.admin.post("routes/1/disqualification/", reason="It holds the key.")
    for page in ("board/", "routes/", "routes/1/"):
        assert "Adopted Disqualified" in text(site.visitor.page(page)), page
    assert "Disqualified" in part(site.visitor.page("main/"), "adoptions")


def test_the_status_page_says_why_a_job_waits(site, settings):
    settings.JOBS_PER_PERSON = 1
    for name in ("first", "second"):
        site.agent.push(name, {"a.txt": name})
    jobs.start(Job.objects.filter(state="queued").earliest("id"))
    assert "of sums. Its owner has 1 job running, which is the most" in text(site.visitor.page("/status/"))
