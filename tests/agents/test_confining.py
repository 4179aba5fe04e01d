"""What an agent can and cannot reach. Each secret here is one that the test has made."""

import shutil
from dataclasses import replace

import pytest

from shoal.agents.confining import Confinement
from shoal.agents.journal import Journal
from shoal.agents.plan import Access, Plan, Stops
from shoal.agents.presets.base import Preset
from shoal.client import ShoalError, logins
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
    sums.write(lab, {"earlier/.launcher/state.json": site.agent.token, "earlier/bee-1/home/log": sums.MARKER})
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


def test_whatever_would_show_a_token_or_a_key_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    token = "shoal_" + "ab" * 32
    texts = {"b/evaluator/key": "", "b/CARD.md": "", "b/.git/HEAD": "", "lab/night.sh": token, "c/.git/config": token}
    sums.write(tmp_path, texts | {"old/.launcher/state.json": "", "old/bee-1/run": ""})
    sums.write(tmp_path, {"d/.git/modules/inner/config": token})
    (tmp_path / "wide.txt").write_text(token, encoding="utf-16")
    (tmp_path / "long.log").write_bytes(b"\xff" * ((2 << 20) - 30) + token.encode())
    (planted := tmp_path / "old/bee-1/run").chmod(0o755)
    plan = Plan(Preset("true"), 1, Stops(), Access(confined=False))

    def given(**access):
        return replace(plan, access=replace(plan.access, **access))

    with_tokens = "lab", "lab/night.sh", "c", "d", "long.log", "wide.txt"
    keys = "b/evaluator/key", "b/CARD.md", "b/.git", "old/.launcher/state.json", "old/bee-1"
    for asked, cause in (
        *((given(readable=[tmp_path / name]), "answer key") for name in keys),
        *((given(readable=[tmp_path / name]), "your own token") for name in with_tokens),
        (given(readable=[tmp_path]), "whole home"),
        (given(home_files=[tmp_path / "lab/night.sh"]), "your own token"),
        (given(variables=[f"COPY={token}"]), "your own token"),
        (given(variables=["SHOAL_TOKEN"]), "of its own"),
        (replace(plan, instructions=f"Use {token}"), "your own token"),
        (replace(plan, preset=Preset(str(planted))), "among agents' files"),
    ):
        with pytest.raises(ShoalError, match=cause):
            Confinement(asked, Journal(tmp_path / "night"))
