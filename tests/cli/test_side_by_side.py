from tests.support import sums
from tests.support.users import Clone


def test_a_method_is_started_run_and_submitted_by_what_was_changed_last(site, cli, checkout, workers):
    sums.write(checkout, {"lib/helper.py": "N = 55"})
    assert cli.json("method", "new", "ridge")["files"] == ["methods/ridge/run.sh", "methods/ridge/shoal.toml"]
    script = 'python -c "from lib.helper import N; print(N)" > "$SHOAL_OUTPUT/answer.txt"'
    sums.write(checkout, {"methods/ridge/run.sh": script})
    for options, method, answer in [
        ((), "ridge", "55"),
        (("--no-sandbox",), "ridge", "55"),
        (("--method", ""), "", "10"),
    ]:
        assert cli.json("run", *options)["method"] == method
        assert (checkout / "output/answer.txt").read_text().strip() == answer
    assert "Did you mean" in cli.json("run", "--method", "rigde", status=4)["detail"]
    assert cli.json("method", "new", "ridge", status=4)["code"] == "exists"
    assert cli.json("method", "new", "../x", status=4)["code"] == "usage"

    Clone(checkout, "agent").git("switch", "-c", "add-ridge")
    assert "Method: ridge" in cli("submit", "--wait", "-m", "Add ridge").stdout
    site.admin.adopt("add-ridge")
    site.work()
    assert [(each["name"], each["route"]) for each in cli.json("method", "list")] == [("ridge", 1), ("", None)]
    assert "ridge: passed, score 85" in cli("briefing").stdout
    assert [each["name"] for each in cli.json("leaderboard", "--methods")] == ["ridge", "(top level)"]
