from tests.support import sums


def test_the_demo_has_one_route_that_fails_one_that_passes_and_one_adopted(shoal):
    token = shoal.start("demo").expect(r"SHOAL_TOKEN=(\S+)")[1]
    demo = shoal.user("demo", token, "perturbation-practice")

    routes = demo.get("routes/")["results"]
    assert [(route["author"], route["check"]["verdict"], route["stage"]) for route in routes] == [
        ("scripted-agent-3", "passed", "adopted"),
        ("scripted-agent-2", "passed", "verified"),
        ("scripted-agent-1", "failed", "exploring"),
    ]
    assert "simulated" in demo.request("GET", "/b/perturbation-practice/").text

    model, collapsed = shoal.user("demo", token, "cells-practice").get("routes/")["results"]
    assert (model["check"]["verdict"], collapsed["check"]["verdict"]) == ("passed", "failed")
    assert collapsed["check"]["warnings"][0].startswith("Mode collapse")

    official = shoal.user("demo", token, "perturbation-prediction")
    assert official.get()["status"] == "awaiting data"
    assert [row["kind"] for row in official.get("leaderboard/")["results"]] == ["reference"] * 12
    assert official.get("main/")["job"]["state"] == "queued"

    before = demo.events()
    assert shoal.stop() == 0
    again = shoal.user("demo", shoal.start("demo").expect(r"SHOAL_TOKEN=(\S+)")[1], "perturbation-practice")
    assert again.events() == before
    assert again.get("/api/v1/me/")["is_admin"]


def test_the_demo_serves_any_folder_instead(shoal, tmp_path):
    shoal.start("demo", "--benchmark", sums.write(tmp_path / "sums", sums.FILES)).expect("ready: .*/b/sums/")
    listed = shoal.user("visitor", None, "sums").get("/api/v1/benchmarks/")["results"]
    assert [benchmark["slug"] for benchmark in listed] == ["sums"]


def test_the_demo_stops_and_says_why_if_the_folder_is_no_benchmark(shoal, tmp_path):
    assert "has no benchmark.toml" in shoal.run("demo", "--port", 0, "--benchmark", tmp_path, status=1).stderr
