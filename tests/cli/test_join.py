import hashlib
import stat
import subprocess
import sys

import httpx

from tests.cli.git import run_git

HINT = b"It is below 100.\n"


def test_plain_git_pushes_after_joining_and_the_token_is_in_one_private_file(site, cli, checkout, tmp_path):
    assert (checkout / "data/hint.txt").read_bytes() == HINT
    assert run_git(checkout, "status", "--porcelain") == ""
    cli("join", f"{site.url}/b/sums.git", tmp_path / "other", env={"SHOAL_TOKEN": site.outsider.token})
    run_git(checkout, "commit", "--allow-empty", "--message", "Try")
    run_git(checkout, "push", "origin", "HEAD:refs/heads/plain")
    assert site.visitor.route("plain")["author"] == "agent"
    files = [path for top in (checkout, tmp_path / "config") for path in top.rglob("*") if path.is_file()]
    (holder,) = [path for path in files if site.agent.token.encode() in path.read_bytes()]
    assert (holder.name, stat.S_IMODE(holder.stat().st_mode)) == ("agent.token", 0o600)


def test_joining_again_resumes_a_download_and_replaces_a_damaged_one(site, cli, checkout, monkeypatch):
    from shoal.api.views import benchmarks

    ranges, download = [], benchmarks.download

    def recording(request, **file):
        ranges.append(request.headers.get("Range"))
        return download(request, **file)

    monkeypatch.setattr(benchmarks, "download", recording)
    assert cli.json("join", f"{site.url}/b/sums/")["downloaded"] == []
    for begun in (HINT[:5], b"wrong"):
        (checkout / "data/hint.txt").write_bytes(HINT.upper())
        (checkout / ".git/shoal-downloads" / hashlib.sha256(HINT).hexdigest()).write_bytes(begun)
        assert cli.json("join", f"{site.url}/b/sums/")["downloaded"] == ["hint.txt"]
        assert (checkout / "data/hint.txt").read_bytes() == HINT
    assert ranges == ["bytes=5-", "bytes=5-", None]


def test_a_join_that_cannot_work_says_why_and_leaves_nothing(site, cli, tmp_path):
    def code(url, token, *more):
        return cli.json("join", url, *more, env={"SHOAL_TOKEN": token}, status=4)["code"]

    assert code(f"{site.url}/b/sums/", None) == "token_needed"
    assert code(f"{site.url}/b/sums/", "mistyped") == "bad_token"
    assert code(f"{site.url}/b/none/", site.agent.token) == "not_found"
    assert code(site.url, site.agent.token) == code("sums", site.agent.token) == "address"
    assert not list((tmp_path / "work").iterdir())
    assert not (tmp_path / "config").exists()
    assert code(f"{site.url}/b/sums/", site.agent.token, site.benchmark) == "exists"
    assert cli.json("status", status=4)["code"] == "no_checkout"
    assert cli.json("issue", "claim", "twelve", status=2)["code"] == "usage"


def test_help_loads_neither_django_nor_numpy_nor_mcp():
    command = [sys.executable, "-X", "importtime", "-m", "shoal.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "submit" in done.stdout
    assert loaded & {"typer", "django", "numpy", "mcp"} == {"typer"}


def test_a_download_outlasts_a_broken_connection(site, cli, checkout, monkeypatch):
    ranges, whole = [], httpx.Response.iter_bytes

    def breaking(response, *arguments):
        if response.request.url.path.endswith("/data/hint.txt"):
            ranges.append(response.request.headers.get("Range"))
            if len(ranges) == 1:
                yield HINT[:5]
                raise httpx.ReadError("Gone")
        yield from whole(response, *arguments)

    monkeypatch.setattr(httpx.Response, "iter_bytes", breaking)
    (checkout / "data/hint.txt").unlink()
    assert cli.json("join", f"{site.url}/b/sums/")["downloaded"] == ["hint.txt"]
    assert ((checkout / "data/hint.txt").read_bytes(), ranges) == (HINT, [None, "bytes=5-"])
