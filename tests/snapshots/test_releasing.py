from tests.support import sums
from tests.support.sums import MARKER


def test_a_key_is_released_once_all_is_over_and_for_one_version(site):
    def refusal(user=site.admin, version=1):
        return user.post("key/", version=version).json()["code"]

    def key():
        return site.visitor.request("GET", "key/key.txt")

    assert refusal() == "benchmark_open"
    site.agent.push("late", {"a.txt": "60\n"})
    site.admin.post("close/")
    assert refusal() == "not_final"
    site.work()
    assert (refusal(site.owner), refusal(version=2)) == ("not_a_maintainer", "superseded")
    assert site.admin.get("key/") == {"release": None}
    assert site.admin.request("GET", "key/key.txt").status_code == key().status_code == 409

    for _ in range(2):
        assert site.admin.post("key/", version=1).json()["release"]["released_by"] == "admin"
    assert [event["actor"] for event in site.visitor.events("key.released")] == ["admin"]
    assert key().text == f"70 {MARKER}\n"
    assert MARKER not in site.visitor.request("GET", "key/").text
    assert site.visitor.request("GET", "key/%2e%2e/CARD.md").status_code == 404
    assert site.admin.post("reopen/").json()["code"] == "key_released"

    site.publish(sums.write(site.benchmark, {"evaluator/key.txt": f"71 {MARKER}\n"}))
    assert key().status_code == 409
    assert site.admin.post("reopen/").json()["status"] == "open"


def test_the_maintainers_page_asks_before_it_releases(site):
    admin, button = site.admin.logged_in(), "Release the answer key"
    assert button not in admin.page("maintainers/")
    admin.post("close/")
    assert button in admin.page("maintainers/")
    assert "cannot be taken back" in admin.page("maintainers/?ask=release")
    assert admin.get("key/")["release"] is None
    assert "Open the benchmark" in admin.page("maintainers/")
    after = admin.submit("maintainers/", action="release", version=1).text
    assert button not in after
    assert "Open the benchmark" not in after
    assert "the answer key</a>" in site.visitor.page("maintainers/")
