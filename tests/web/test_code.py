import re
from html import unescape

from django.db import connection
from django.test.utils import CaptureQueriesContext

from shoal.apps.benchmarks.models import Benchmark
from shoal.http import revisions
from shoal.web.text import diffs


def get(site, path):
    return site.visitor.http.get(path if path.startswith("/") else f"/b/sums/{path}")


def page(site, path):
    response = get(site, path)
    assert response.status_code == 200, path
    return response.text


def test_a_folder_lists_its_files_above_its_readme(site):
    site.agent.push("idea", {"README.md": "# Plan\n[Fit](src/fit.py) for #1", "src/fit.py": "import os\n"}, "Fit <it>")
    html = page(site, "code/route-1/")
    for part in ("<h2>Plan</h2>", 'href="/b/sums/code/route-1/src/fit.py"', "/b/sums/issues/1/", "Fit &lt;it&gt;"):
        assert part in html
    assert [each["path"] for each in site.visitor.get("code/route-1/")["entries"]] == [
        *("src", "a.txt", "README.md", "run.sh")
    ]
    assert "/b/sums/code/main/run.sh" in page(site, "code/")
    assert page(site, "code/route-1/src/").count("fit.py</a>") == 1
    file = page(site, "code/route-1/src/fit.py")
    assert '<tr id="L1">' in file
    assert '<span class="tok-keyword">import</span> os' in file


def test_files_with_awkward_names_open_and_download(site):
    names = ["--help", ":(glob)*", "a b#c?d%41.txt", '<b>"größe".html', "tab\there", "back\\slash"]
    site.agent.push("idea", {name: f"<script>{index}</script>" for index, name in enumerate(names)})
    addresses = {
        unescape(each) for each in re.findall(r'href="(/b/sums/code/route-1/[^"]+)"', page(site, "code/route-1/"))
    }
    assert len(addresses) == len(names) + 2
    downloaded = set()
    for address in addresses:
        assert not re.search(r"<script>\d", page(site, address))
        response = get(site, address.replace("/code/", "/raw/"))
        assert response.headers["Content-Disposition"].startswith("attachment")
        downloaded.add(response.text)
    assert downloaded >= {f"<script>{index}</script>" for index in range(len(names))}


def test_each_kind_of_file_says_what_it_is(site):
    clone = site.agent.clone()
    (clone.folder / "link").symlink_to("a.txt")
    clone.commit({"binary": b"\0\1", "empty": "", "latin": b"\xe9", "huge": "line\n" * 200_000})
    clone.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    clone.git("commit", "--message", "Add a submodule")
    clone.git("push", "origin", "HEAD:refs/heads/idea")
    for name, words in {
        "binary": "is not text",
        "empty": "is empty",
        "latin": "not valid UTF-8",
        "huge": "Download the whole file",
        "link": "symbolic link to <code>a.txt</code>",
        "module": "is a submodule",
    }.items():
        assert words in page(site, f"code/route-1/{name}")
        assert site.visitor.get(f"code/route-1/{name}")["path"] == name
    assert get(site, "raw/route-1/huge").text == "line\n" * 200_000
    assert get(site, "raw/route-1/module").status_code == 404


def test_what_is_not_there_is_not_found(site):
    for path in (
        *("code/route-9/", "code/route-0/", f"code/route-{'9' * 30}/", "code/HEAD/", "code/--all/", "code/main~1/"),
        *("code/main/nothing", "code/main/a.txt/b", "code/main/%2E%2E/config", "code/main/%00", "code/main//etc"),
        *("commit/main/", "commit/abcdef1/", "history/main/?page=2", f"diff/{'1' * 40}..{'2' * 40}.diff"),
    ):
        assert get(site, path).status_code == 404, path
        assert site.visitor.request("GET", path).status_code == 404, path
    assert get(site, "history/main/?page=x").status_code == 404


def test_history_is_paged_and_outlives_the_branch(site, monkeypatch):
    monkeypatch.setattr(revisions, "HISTORY_PAGE", 2)
    clone = site.agent.clone()
    shas = [clone.commit({}, f"Step {number}") for number in range(3)]
    clone.git("push", "origin", "HEAD:refs/heads/idea")
    clone.git("push", "origin", ":idea")
    assert re.findall(r"Step \d", page(site, "history/route-1/")) == ["Step 2", "Step 1"]
    assert re.findall(r"Step \d", page(site, "history/route-1/?page=2")) == ["Step 0"]
    older = site.visitor.http.get(site.visitor.get("history/route-1/")["next"]).json()
    assert (older["results"][0]["sha"], older["next"]) == (shas[0], None)


def test_a_commit_shows_its_diff_and_offers_all_of_it(site):
    clone = site.agent.push("idea", {"a.txt": "<b>\n", "long.py": "x = 1\n" * 2000}, "Try\n\nBecause <i>.")
    html = page(site, f"commit/{clone.head[:7]}/")
    for part in ("Because &lt;i&gt;.", "<del>10</del>", "<ins>&lt;b&gt;</ins>", "too large to show in full"):
        assert part in html
    commit = site.visitor.get(f"commit/{clone.head}/")
    assert (commit["diff"]["additions"], commit["diff"]["deletions"]) == (2001, 1)
    assert site.visitor.http.get(commit["diff"]["url"]).text.strip() == clone.git("diff", "HEAD^", "HEAD")
    first = site.visitor.get(f"commit/{commit['parents'][0]}/")
    assert "First commit" in page(site, f"commit/{first['sha']}/")
    assert "+10\n" in site.visitor.http.get(first["diff"]["url"]).text


def test_a_diff_starts_where_two_commits_parted(site):
    one, other = site.agent.push("one", {"one.txt": "1\n"}), site.agent.push("other", {"other.txt": "2\n"})
    benchmark = Benchmark.objects.get()
    assert [file.path for file in diffs.between(benchmark, one.head, other.head).files] == ["other.txt"]
    assert diffs.between(benchmark, one.head, one.head).files == ()
    orphan = benchmark.repository.commit(other.git("rev-parse", "HEAD^{tree}"), parents=[], message="New", author="a")
    diff = diffs.between(benchmark, one.head, orphan)
    assert (diff.unrelated, [file.status for file in diff.files]) == (True, ["deleted", "added"])


def test_queries_do_not_grow_with_the_routes(site, client):
    def count():
        with CaptureQueriesContext(connection) as queries:
            assert client.get("/b/sums/code/").status_code == 200
        return len(queries)

    clone = site.agent.push("first", {"b.txt": "1\n"})
    count()
    few = count()
    clone.git("push", "origin", *(f"@:refs/heads/idea-{number}" for number in range(4)))
    count()
    assert count() == few
