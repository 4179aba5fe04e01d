"""Notes, and the one search."""

from shoal.apps.accounts.services import find_account
from shoal.flow import hiding


def found(site, words, **options):
    return [(each["kind"], each["excerpt"]) for each in site.visitor.get("search/", q=words, **options)["results"]]


def test_one_search_covers_all_that_was_written_and_all_that_failed(site):
    site.agent.post("issues/", title="Shrinking", body="Try the Lasso")
    site.outsider.post("issues/1/comments/", body="lasso is slow")
    clone = site.agent.clone()
    clone.commit({"b.txt": "1"}, "Start\n\nA lasso, in the body of a commit that was never a head")
    clone.commit({"run.sh": "echo 'ValueError: lasso_path diverged'; echo Execution halted; exit 1"})
    clone.git("push", "origin", "HEAD:refs/heads/idea")
    site.checked("words", {"a.txt": "many"})
    site.agent.post("routes/1/pull-request/", title="Lassos")
    site.outsider.post("routes/1/pull-request/comments/", body="Why LASSO?")
    site.agent.post("notes/", body="Größe of the lássó: no gain", route=1, outcome="failed")

    assert found(site, "lasso") == [
        ("note", "Größe of the lássó: no gain"),
        ("comment", "Why LASSO?"),
        ("pull_request", "Lassos"),
        ("failure", "ValueError: lasso_path diverged `sh run.sh` exited with status 1."),
        ("commit", "Start A lasso, in the body of a commit that was never a head"),
        ("comment", "lasso is slow"),
        ("issue", "Shrinking Try the Lasso"),
    ]
    for each in site.visitor.get("search/", q="lasso")["results"]:
        site.visitor.page(each["url"].removeprefix(site.url))
    assert found(site, "number") == [("failure", "answer.txt holds something that is no number.")]
    assert [kind for kind, _ in found(site, "lasso shrink")] == ["issue"]
    assert [kind for kind, _ in found(site, "lasso", kind="pull_request")] == ["pull_request"]
    assert len(site.visitor.get("notes/", q="GRÖSSE")["results"]) == 1
    first = site.visitor.get("search/", q="lasso", limit=4)
    assert [each["kind"] for each in site.visitor.http.get(first["next"]).json()["results"]] == [
        "commit",
        "comment",
        "issue",
    ]
    for odd in ('"', "lasso* NEAR( -", "words:x", "' & !", "%", "x" * 5000):
        assert found(site, odd) == []


def test_what_is_corrected_withdrawn_or_hidden_is_found_no_more(site):
    site.agent.post("issues/", title="kernel one")
    comment = site.outsider.post("issues/1/comments/", body="kernel two").json()["id"]
    note = site.outsider.post("notes/", body="kernel three", holdout={"seed": 0, "score": 1}).json()["id"]
    site.outsider.request("PATCH", f"issues/1/comments/{comment}/", json={"body": "kernel four"})
    withdrawn = site.outsider.request("DELETE", f"notes/{note}/").json()
    site.agent.post("notes/", body="kernel five")

    assert (withdrawn["body"], withdrawn["holdout"]) == ("", None)
    everything = ["kernel five", "kernel four", "kernel one"]
    assert [text for _, text in found(site, "kernel")] == everything
    hiding.hide(actor=None, account=find_account("agent"))
    assert (
        found(site, "kernel") == site.visitor.get("notes/")["results"] == site.visitor.get("briefing/")["notes"] == []
    )
    hiding.unhide(actor=None, account=find_account("agent"))
    assert [text for _, text in found(site, "kernel")] == everything


def test_a_bad_note_is_refused_with_its_cause(site):
    for fields, cause in (
        ({"body": " \n"}, "empty"),
        ({"body": "x" * 10_001}, "the limit is 10,000"),
        ({"body": site.owner.token}, "token"),
        ({"body": "x", "route": 9}, "route 9"),
        ({"body": "x", "holdout": {"seed": 0, "score": "NaN"}}, "score"),
    ):
        assert cause in site.agent.post("notes/", **fields).json()["detail"]
    assert site.visitor.get("notes/")["results"] == []
