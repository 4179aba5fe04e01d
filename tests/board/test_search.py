def found(site, kind, words):
    return [each["number"] for each in site.visitor.get(f"{kind}/", q=words)["results"]]


def test_comments_and_pull_requests_are_searched(site):
    site.agent.post("issues/", title="Shrinkage")
    site.agent.post("issues/", title="Other")
    site.outsider.post("issues/1/comments/", body="The lasso failed.")
    site.agent.push("idea", {"a.txt": "60"})
    site.agent.push("other", {"a.txt": "61"})
    site.agent.post("routes/1/pull-request/", title="Ridge", body="With a prior")
    site.admin.post("routes/1/pull-request/comments/", body="Why this penalty?")
    assert [found(site, "issues", words) for words in ("LASSO", "shrinkage lasso", "other lasso")] == [[1], [1], []]
    assert [found(site, "routes", words) for words in ("ridge", "prior penalty idea", "lasso")] == [[1], [1], []]


def test_letter_case_is_ignored_in_any_script(site):
    written = {"élan": "Élan", "ÉTÉ": "e\u0301te\u0301", "белок": "БЕЛОК", "ΛΌΓΟΣ": "λόγος", "straße": "STRASSE"}
    written |= {"细胞": "单细胞", "tgf-β(1)": "TGF-Β(1)", "GRÖSSE": "Größe", "MASS": "Maß"}
    for number, (typed, title) in enumerate(written.items(), 1):
        site.agent.post("issues/", title=title)
        assert found(site, "issues", typed) == [number], typed
    assert found(site, "issues", "é.*") == []
