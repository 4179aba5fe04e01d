import socket
from pathlib import Path

import pytest

from shoal.core import limits, paths
from shoal.flow import work
from shoal.sandbox import Unavailable, choose
from tests.support import sums

ANSWER = '"$SHOAL_OUTPUT/answer.txt"'


@pytest.fixture(params=["bubblewrap", "unshare"])
def each_back_end(request, site, settings):
    try:
        choose(request.param)
    except Unavailable as error:
        pytest.skip(str(error))
    settings.SANDBOX = request.param
    return site


def run(site, script):
    """The route and the log of a job that runs `script`."""
    site.checked("try", {"run.sh": script})
    route = site.visitor.route("try")
    return route, site.visitor.request("GET", f"jobs/{route['job']['id']}/log/").text


def failure(route):
    assert (route["job"]["state"], route["job"]["fault"]) == ("failed", "route")
    assert (route["stage"], route["check"]) == ("exploring", None)
    return route["job"]["message"]


def test_a_job_gets_its_tree_and_the_public_data_and_its_log_and_output_are_kept(site):
    route, log = run(site, f'cat "$SHOAL_DATA/hint.txt"; ls; echo oops >&2; echo 65 > {ANSWER}')
    assert log == "It is below 100.\na.txt\nrun.sh\noops\n"
    assert (route["job"]["state"], route["job"]["fault"], route["check"]["score"]) == ("succeeded", None, 95)
    output = site.visitor.request("GET", f"jobs/{route['job']['id']}/outputs/answer.txt")
    assert (output.text, output.headers["Content-Disposition"]) == ("65\n", 'attachment; filename="answer.txt"')


def test_a_job_reaches_neither_the_key_nor_the_server(each_back_end, settings, monkeypatch):
    site = each_back_end
    monkeypatch.setenv("SHOAL_SECRET_KEY", sums.MARKER)
    hidden = [settings.HOME, settings.HOME / "secret-key", site.benchmark, paths.PACKAGE, paths.BUNDLE / "benchmarks"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"import socket; socket.create_connection(('127.0.0.1', {listener.getsockname()[1]}), 5)"
        _, log = run(
            site,
            f"""
            for path in {" ".join(map(str, hidden))}; do test -e $path && echo "FOUND $path"; done
            env; cat /proc/*/environ; grep -rs HIDDEN- /tmp "$SHOAL_DATA/" "$SHOAL_OUTPUT/"
            python -c "{connect}" 2>/dev/null || echo "no network"
            python -c "import shoal.settings" 2>/dev/null || echo "no shoal"
            echo changed 2>/dev/null > "$SHOAL_DATA/hint.txt" || echo "data is read-only"
            """,
        )
    assert log.endswith("no network\nno shoal\ndata is read-only\n")
    assert "FOUND" not in log
    assert sums.MARKER not in log


def test_a_jobs_data_and_assets_are_mounted_read_only(each_back_end):
    # Their files are the cache's own, which every later job is given.
    script = 'for path in "$SHOAL_DATA" "$SHOAL_ASSETS" "$SHOAL_OUTPUT"; do test -w "$path"; echo $?; done'
    assert run(each_back_end, script)[1] == "1\n1\n0\n"


def test_a_job_does_not_see_files_that_the_server_keeps_beneath_a_system_folder(each_back_end, monkeypatch):
    assert any(Path("/usr/share").iterdir())
    monkeypatch.setattr(paths, "BUNDLE", Path("/usr/share"))
    assert run(each_back_end, "ls -A /usr/share; echo listed")[1] == "listed\n"


@pytest.mark.parametrize("target", ["/input/benchmark/evaluator/key.txt", "{folder}/evaluator/key.txt"])
def test_a_link_is_no_output(each_back_end, target):
    route, _ = run(each_back_end, f"ln -s {target.format(folder=each_back_end.benchmark)} {ANSWER}")
    assert "link" in failure(route)
    assert each_back_end.visitor.get(f"jobs/{route['job']['id']}/")["outputs"] == []


def test_a_job_ends_at_its_time_limit(each_back_end):
    sums.edit(each_back_end.benchmark, "benchmark.toml", "timeout_s = 300", "timeout_s = 3")
    each_back_end.publish()
    route, log = run(each_back_end, f"trap '' TERM; echo waiting; echo 70 > {ANSWER}; setsid sleep 600 & sleep 600")
    assert failure(route) == "The job was stopped at its time limit of 3 s."
    assert log == "waiting\n"


def test_a_job_ends_at_its_memory_limit(site):
    sums.edit(site.benchmark, "benchmark.toml", "timeout_s = 300", "timeout_s = 300\nmemory_mb = 100")
    site.publish()
    route, _ = run(site, "python -c \"import time; held = b'x' * 300_000_000; time.sleep(60)\"")
    assert failure(route) == "The job was stopped at its memory limit of 100 MB."


def test_a_crash_is_the_routes_fault_even_if_it_left_an_output(site):
    route, log = run(site, f"echo 70 > {ANSWER}; python -c '1 / 0'")
    assert failure(route) == "`sh run.sh` exited with status 1."
    assert "ZeroDivisionError" in log


def test_a_missing_output_is_named(site):
    route, _ = run(site, 'echo 70 > "$SHOAL_OUTPUT/Answer.csv"')
    assert "answer.txt" in failure(route)


def test_an_output_past_the_limit_is_refused(site, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_BYTES", 10)
    assert failure(run(site, f"seq 100 > {ANSWER}")[0]) == "answer.txt has 292 bytes; the limit is 10."


def test_a_broken_starter_is_the_benchmarks_fault(empty_site):
    empty_site.publish(sums.write(empty_site.benchmark, {"starter/run.sh": "exit 3"}))
    empty_site.work()
    assert empty_site.visitor.get("main/")["job"]["fault"] == "benchmark"


def test_the_job_runs_exactly_the_tree_whatever_its_attributes_say(site):
    clone = site.agent.clone()
    files = {"b.txt": "50\n", "id": "$Format:%H$ $Id$\n", "tool": f"#!/bin/sh\ncat id link; cat *.txt > {ANSWER}\n"}
    clone.commit(files | {"run.sh": "./tool"})
    (clone.folder / "tool").chmod(0o755)
    (clone.folder / "link").symlink_to("b.txt")
    clone.commit({".gitattributes": "b.txt export-ignore eol=crlf\nid export-subst ident\n"})
    clone.git("push", "origin", "@:exact")
    site.work()
    route = site.visitor.route("exact")
    assert route["check"]["score"] == 90
    assert site.visitor.request("GET", f"jobs/{route['job']['id']}/log/").text == "$Format:%H$ $Id$\n50\n"


def test_a_tree_of_a_billion_files_is_refused_and_one_past_the_limit_of_bytes_fails_with_the_reason(site, monkeypatch):
    clone = site.agent.clone()
    entry = f"100644 blob {clone.git('rev-parse', '@:a.txt')}"
    for _ in range(9):
        tree = clone.git("mktree", stdin="".join(f"{entry}\t{name}\n" for name in range(10)))
        entry = f"040000 tree {tree}"
    huge = clone.git("commit-tree", "-m", "A billion files", tree)
    assert "more than 20,000 files" in clone.refused("push", "origin", f"{huge}:refs/heads/huge")
    assert site.visitor.get("routes/")["results"] == []

    monkeypatch.setattr(limits, "TREE_BYTES", limits.MB)
    site.checked("copies", dict.fromkeys("xyz", "0" * limits.MB))
    assert "files take 3 MB; the limit is 1 MB" in failure(site.visitor.route("copies"))


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("while :; do sleep 20 & done", "too many processes"),
        ("for i in 1 2 3; do python -c 'x = []\nwhile True: x.append(b\"x\" * 999999)' & done; wait", "memory limit"),
        ("cat /dev/zero > a & cat /dev/zero > /tmp/b; sleep 20", "writing more than 64 MB"),
    ],
)
def test_a_job_that_forks_allocates_or_writes_without_end_is_stopped(site, needs_sandbox, monkeypatch, script, words):
    monkeypatch.setattr(limits, "JOB_DISK_MB", 64)
    site.checked("endless", {"run.sh": script, "shoal.toml": "memory_mb = 400"})
    assert words in failure(site.visitor.route("endless"))


def test_a_newer_push_cancels_the_queued_job(site):
    clone = site.agent.push("twice", {"a.txt": "50"})
    first = site.visitor.route("twice")["job"]["id"]
    clone.commit({"a.txt": "60"})
    clone.git("push", "origin", "@:twice")
    site.work()
    assert site.visitor.get(f"jobs/{first}/")["state"] == "cancelled"
    assert [check["score"] for check in site.visitor.get("checks/", route=1)["results"]] == [90]

    clone.git("push", "-f", "origin", "@~:twice")
    site.work()
    assert site.visitor.route("twice")["check"]["score"] == 80


def test_a_queued_job_stays_while_another_route_wants_it(site):
    clone = site.agent.push("first", {"a.txt": "50"})
    site.outsider.push("second", {"a.txt": "50"})
    clone.git("push", "origin", ":first")
    site.work()
    assert site.visitor.route("second")["check"]["score"] == 80


def test_a_job_that_had_started_still_gets_its_check(site, monkeypatch):
    clone, execute = site.agent.push("twice", {"a.txt": "50"}), work.execute

    def push_meanwhile(job, **options):
        monkeypatch.undo()
        clone.commit({"a.txt": "60"})
        clone.git("push", "origin", "@:twice")
        return execute(job, **options)

    monkeypatch.setattr(work, "execute", push_meanwhile)
    site.work()
    assert [check["score"] for check in site.visitor.get("checks/", route=1)["results"]] == [90, 80]
    assert site.visitor.route("twice")["check"]["score"] == 90


def test_the_same_tree_is_not_run_again(site):
    first = site.checked("first", {"a.txt": "50"})
    second = site.outsider.push("second", {"a.txt": "50"}, "The same by other words")
    checks = [site.visitor.route(branch)["check"] for branch in ("first", "second")]
    assert checks[0]["id"] == checks[1]["id"]
    assert [check["commit"] for check in checks] == [first.head, second.head]
    assert len(site.visitor.events("job.reused")) == 1


def test_only_a_failed_job_can_be_run_again_and_only_by_its_own_side(site):
    job = run(site, "exit 1")[0]["job"]["id"]
    assert site.outsider.post(f"jobs/{job}/retry/").status_code == 403
    again = site.agent.post(f"jobs/{job}/retry/")
    assert (again.status_code, again.json()["state"]) == (202, "queued")
    assert site.visitor.route("try")["job"]["id"] == again.json()["id"] != job
    assert site.admin.post(f"jobs/{site.visitor.get('main/')['job']['id']}/retry/").status_code == 409


def test_whoever_shares_a_failed_job_may_run_it_again(site):
    job = run(site, "exit 1")[0]["job"]["id"]
    site.outsider.push("same", {"run.sh": "exit 1"})
    assert site.outsider.post(f"jobs/{job}/retry/").status_code == 202


def test_a_link_that_cannot_be_made_is_the_routes_fault(site):
    clone = site.agent.clone()
    tree = clone.git("mktree", stdin=f"120000 blob {clone.git('hash-object', '-w', '--stdin', stdin='')}\tlink\n")
    clone.git("push", "origin", f"{clone.git('commit-tree', '-m', 'An empty link', tree)}:refs/heads/try")
    site.work()
    assert "The link 'link'" in failure(site.visitor.route("try"))
