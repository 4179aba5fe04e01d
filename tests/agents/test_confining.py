"""What an agent can and cannot reach. Each secret here is one that the test has made."""

import shutil

import pytest

from shoal.client import logins
from tests.support import sums


@pytest.mark.parametrize("sandbox", ["bubblewrap", "unshare"])
def test_an_agent_reads_neither_its_owners_token_and_home_nor_any_key(site, launcher, sandbox, monkeypatch, settings):
    if not shutil.which({"bubblewrap": "bwrap"}.get(sandbox, sandbox)):
        pytest.skip(f"This needs {sandbox}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(launcher.home / ".config"))
    logins.save(site.url, "owner", site.owner.token)
    sums.write(launcher.home, {"diary": sums.MARKER, ".tool/login": "a-login-made-for-this-test"})
    lab = sums.write(
        site.folder / "lab", {"paper.txt": "a paper", **{f"b/{n}": text for n, text in sums.FILES.items()}}
    )
    places = launcher.home, site.benchmark, lab, launcher.folder, settings.HOME, "/proc/*/environ", "/agent", "/round"
    token = site.owner.token
    command = f"""
    grep -rlsa -e '{sums.MARKER[:-1]}[a]' -e '{token[-20:-1]}[{token[-1]}]' {" ".join(map(str, places))}
    cat {lab}/paper.txt; echo " $WANTED $UNWANTED"; wc -c <~/.tool/login
    for place in {lab} data/ /round /usr {launcher.folder}; do touch $place/x 2>/dev/null && echo wrote $place; done
    python -c 'import socket; socket.socket(socket.AF_UNIX)' 2>/dev/null && echo unix
    cat ~/.tool/login; echo " $SHOAL_TOKEN $MODEL_KEY"
    """
    options = "--read", lab, "--env", "WANTED", "--env", "MODEL_KEY", "--home-file", launcher.home / ".tool/login"
    variables = {"WANTED": "yes", "UNWANTED": "no", "MODEL_KEY": "a-key-made-for-this-test", "SHOAL_SANDBOX": sandbox}
    launcher.run("--command", command, "--rounds", 1, *options, **variables)

    expected = "a paper yes \n26\n[secret removed] shoal_[secret removed] [secret removed]\n"
    assert launcher.output() == expected
    (round,) = site.visitor.get("rounds/")["results"]
    assert site.owner.get(f"rounds/{round['id']}/transcript/")["transcript"] == expected


def test_an_agent_has_none_of_a_maintainers_rights(site, launcher):
    command = "git commit -qm Mine --allow-empty; git push origin main; shoal benchmark close $SHOAL_BENCHMARK"
    launcher.run("--command", command, "--rounds", 1, SHOAL_TOKEN=site.admin.token)

    assert launcher.output().count("Only a maintainer") == 2
    assert site.admin.post("maintainers/", name="bee-1").status_code == 201
    assert "is a maintainer" in launcher.run("--command", "true", SHOAL_TOKEN=site.admin.token, status=4)["detail"]


def test_nothing_that_holds_a_token_or_a_key_can_be_named(site, launcher):
    for option, value, cause in (
        ("--read", launcher.home, "whole home"),
        ("--read", site.benchmark / "evaluator/key.txt", "answer key"),
        ("--env", "SHOAL_TOKEN", "of its own"),
        ("--env", f"COPY={site.owner.token}", "your own token"),
    ):
        assert cause in launcher.run("--command", "true", option, value, status=4)["detail"]
