"""What must hold of all pages."""

import html
import re

from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from shoal.apps.accounts.models import Account
from shoal.board import results
from shoal.web.views import home
from tests.support import busy, sums
from tests.support.html import text
from tests.support.snapshots import scenario

HOSTILE = '"><script>alert(1)</script><img/src=x/onerror=alert(1)>'

pages = scenario(busy.fill)


def test_strangers_text_stays_text_under_a_policy_without_inline_script(site):
    pages = busy.fill(site, HOSTILE, HOSTILE)
    admin, query = site.admin.logged_in(), {"q": HOSTILE, "author": HOSTILE, "stage": HOSTILE, "page": HOSTILE}
    shown = 0
    for path in [*pages, "issues/1/edit/", "code/route-2/notes.md"]:
        for page in (admin.page(path), admin.http.get(admin.page_path(path), params=query).text):
            assert "<script>" not in page, path
            assert "Something went wrong" not in page, path
            assert "<img/" not in page, path
            assert not re.search(r"<[^>]* (style|on\w+)=", page), path
            shown += "alert(1)" in page
    assert shown > len(pages)
    policy = site.visitor.http.get("/").headers["Content-Security-Policy"]
    assert "script-src 'self';" in policy
    assert "unsafe" not in policy


def test_every_page_links_to_a_json_twin_and_no_link_is_broken(site, pages):
    admin, links = site.admin.logged_in(), set()
    del admin.http.headers["Authorization"]
    for path in [*pages, "/settings/"]:
        page = admin.page(path)
        twin = html.unescape(re.search(r'<a href="([^"]+)">This page as JSON', page)[1])
        assert admin.get(twin), path
        links |= {html.unescape(link).partition("#")[0] for link in re.findall(r'(?:href|src)="(/[^"]*)"', page)}
    assert {link for link in links if admin.http.get(link).status_code != 200} == set()


def test_every_page_of_a_simulated_benchmark_says_so(site, pages):
    sums.edit(site.benchmark, "benchmark.toml", 'slug = "sums"', 'slug = "sums"\nsimulated = true')
    site.publish()
    for path in [*pages, "agent.md", "leaderboard.csv"]:
        assert "simulated" in text(site.visitor.page(path)).lower(), path


def test_the_number_of_queries_does_not_grow_with_what_a_page_lists(site, client, pages):
    pages = [path if path.startswith("/") else f"/b/sums/{path}" for path in pages] + ["/settings/"]
    api = [
        "routes/",
        "leaderboard/",
        "issues/",
        "jobs/",
        "checks/",
        "adoptions/",
        "now/",
        "briefing/",
        "issues/1/comments/",
    ]
    pages += [f"/api/v1/benchmarks/sums/{path}" for path in api] + ["/api/v1/benchmarks/", "/api/v1/accounts/owner/"]
    client.force_login(Account.objects.get(name="admin"))

    def more(number):
        user = site.person(f"person-{number}")
        agent = site.owner.post("/api/v1/agents/", name=f"agent-{number}").json()
        site.admin.post("/api/v1/agents/", name=f"admins-{number}")
        site.admin.post("maintainers/", name=user.name)
        user.post(f"issues/{user.post('issues/', title='More').json()['number']}/claim/")
        for thread in ("issues/1/comments/", "routes/2/pull-request/comments/"):
            user.post(thread, body="More")
        user.token = agent["token"]
        site.checked(f"1-adopted-{number}", {f"{number}.md": ""}, by=user)
        assert site.admin.adopt(f"1-adopted-{number}").status_code == 201
        site.admin.post("issues/1/reopen/")
        site.checked(f"1-failing-{number}", {"a.txt": f"-9{number}\n"}, by=user)
        site.checked(f"1-passing-{number}", {"a.txt": f"2{number}\n"}, by=user)
        user.push(f"1-queued-{number}", {"a.txt": f"3{number}\n"})

    def counts():
        found = {}
        for path in pages:
            cache.clear()
            results._known.clear()
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200
            found[path] = len(queries)
        return found

    more(1)
    few = counts()
    more(2)
    sums.edit(site.benchmark, "benchmark.toml", 'slug = "sums"', 'slug = "other"')
    site.publish()
    assert counts() == few
    assert max(few.values()) <= 50


def test_an_open_page_is_drawn_again_only_when_something_has_changed(site, monkeypatch):
    monkeypatch.setattr("shoal.web.pages._REDRAW_SECONDS", 1e12)
    headers = {"Shoal-Seen": re.search(r'data-seen="([^"]+)"', site.visitor.page("board/"))[1]}
    site.visitor.page("board/", 204, headers=headers)
    site.agent.post("issues/", title="News")
    assert "News" in site.visitor.page("board/", headers=headers)


def test_errors_have_real_pages(site, monkeypatch):
    assert "There is no route 7 in sums. Back to sums" in text(site.visitor.page("routes/7/", 404))
    for path in ("/nothing/", "/u/%00/", f"jobs/{'9' * 30}/", "/u/nobody/", "routes/?page=9"):
        assert "Not found" in site.visitor.page(path, 404)

    refused = site.outsider.logged_in().submit("maintainers/", action="close")
    assert (refused.status_code, "Only a maintainer of sums may close" in refused.text) == (403, True)
    forged = site.admin.logged_in().http.post("/b/sums/maintainers/", data={"action": "close"})
    assert (forged.status_code, "The form has expired" in forged.text) == (403, True)
    assert site.visitor.get()["status"] == "open"

    monkeypatch.setattr(home.overview, "glances", lambda benchmarks: 1 / 0)
    page = site.visitor.page("/", 500)
    assert "Something went wrong" in page
    assert "ZeroDivision" not in page


def test_a_login_does_not_let_another_site_write_through_the_api(site):
    admin = site.admin.logged_in()
    del admin.http.headers["Authorization"]
    assert admin.get("card/")["card"]
    assert admin.post("close/").status_code == 401
