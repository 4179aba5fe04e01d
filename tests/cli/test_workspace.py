import pytest

from tests.cli.git import run_git
from tests.support import sums


@pytest.fixture
def space(site, cli, tmp_path):
    cli("workspace", f"{site.url}/b/sums/", "--token-stdin", input=f"{site.agent.token}\n")
    return tmp_path / "work/sums"


def test_a_workspace_has_the_prompt_and_the_data_and_resumes(site, cli, space):
    files = {str(path.relative_to(space)): path.read_text() for path in space.rglob("*") if path.is_file()}
    assert files.keys() == {"task.md", "hint.txt", ".shoal/workspace.json"}
    assert files["task.md"] == sums.FILES["README.md"]
    assert not any(secret in text for text in files.values() for secret in (site.agent.token, sums.MARKER))
    sums.write(space, {"hint.txt": None, "mine.py": "print(1)"})
    assert cli.json("workspace", "sums")["downloaded"] == ["hint.txt"]
    assert (space / "mine.py").exists()
    assert "is no workspace" in cli("workspace", "sums", site.benchmark, status=4).stderr
    sums.write(space, {".shoal/workspace.json": "[]"})
    assert "is damaged" in cli("submit", space, status=4).stderr


def test_submit_sends_the_outputs_and_only_the_scripts(site, cli, space, workers, monkeypatch):
    assert "has no file answer.txt" in cli("submit", space, status=4).stderr
    others = {"big.py": "#" * 300_000, "token.sh": site.agent.token, "copy.md": sums.FILES["data/hint.txt"]}
    others |= {".env": "KEY=1", "half.csv": "a,b", "env/pyvenv.cfg": "", "env/lib.py": "1"}
    sums.write(space, {"answer.txt": "0\n", "first.py": "1", "steps/a b.R": "2", **others})
    first = cli("submit", space, "--wait", status=1)
    assert "Leaving out token.sh: it holds a Shoal token." in first.stderr

    monkeypatch.chdir(sums.write(space, {"answer.txt": "60\n", "first.py": None}) / "steps")
    assert cli.json("submit", "--wait")["check"]["score"] == 90
    sums.write(space, {"answer.txt": "65\n"})
    route = cli.json("submit", "--wait", "-m", "Closer")
    assert (route["number"], route["subject"], route["author"]) == (1, "Closer", "agent")
    assert (route["check"]["score"], route["check"]["uploaded"]) == (95, True)
    assert cli.json("status")["head"] == route["head"]
    run_git(space.parent, "clone", "--branch", route["branch"], f"{site.url}/b/sums.git", "clone")
    assert run_git(space.parent / "clone", "ls-files").splitlines() == ["a.txt", "run.sh", "steps/a b.R"]


def test_a_sample_or_a_link_out_of_the_workspace_is_no_answer(site, cli, space):
    site.publish(sums.write(site.benchmark, {"data/answer.txt": "0\n"}))
    cli("workspace", "sums")
    assert "still the sample" in cli("submit", space, status=4).stderr
    sums.write(space, {"answer.txt": "70\n"})
    cli("workspace", "sums")
    assert (space / "answer.txt").read_text() == "70\n"
    (space / "answer.txt").rename(space.parent / "elsewhere")
    (space / "answer.txt").symlink_to("../elsewhere")
    assert "has no file answer.txt" in cli("submit", space, status=4).stderr
