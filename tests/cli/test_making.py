import shutil
from pathlib import Path

import pytest

from shoal.cli.author import new
from tests.authoring.making.lab import logs, saved, screen
from tests.reference import reference


def test_new_asks_on_a_terminal_and_elsewhere_names_the_option(cli, tmp_path, monkeypatch):
    source = saved(screen(), tmp_path)
    refusal = cli.json("benchmark", "new", source, "lab", "--normalise", status=4)
    assert (refusal["code"], "Pass --split" in refusal["detail"]) == ("undecided", True)
    monkeypatch.setattr(new, "on_a_terminal", lambda: True)
    printed = cli("benchmark", "new", source, "lab", input="normalise\n9\n2\n").output
    assert "2. combinations" in printed
    assert "That is not one of them." in printed
    assert "The split hides unseen combinations" in Path("lab/README.md").read_text()
    assert "A condition is named by the column" in Path("lab/README.md").read_text()
    source.write_bytes(source.read_bytes()[:3000])
    assert "cannot be read as an h5ad" in cli.json("benchmark", "new", source, "cut", status=4)["detail"]


def test_new_asks_what_a_doubtful_label_and_column_are_for(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(new, "on_a_terminal", lambda: True)
    source = saved(logs(["control", "NA", *"ABCD"], cells=20, stimulation=["rest", "IFN"]), tmp_path)
    cli("benchmark", "new", source, "lab", "--split", "perturbations", input="real\n1\n")
    assert "Each 'stimulation' has controls of its own" in Path("lab/README.md").read_text()
    assert "Dropped" not in Path("lab/README.md").read_text()


def test_check_finds_a_leak_a_hopeless_criterion_and_a_broken_starter(cli, tmp_path):
    cli("benchmark", "new", saved(screen(), tmp_path), "lab", "--normalise", "--split", "transfer")
    screen().write_h5ad("lab/data/everything.h5ad")
    leak = cli.json("benchmark", "check", "lab", status=4)["detail"]
    assert "data/everything.h5ad is public, and has values for 3 hidden conditions" in leak
    Path("lab/data/everything.h5ad").unlink()
    toml = Path("lab/benchmark.toml")
    toml.write_text(toml.read_text().replace('below = "controls"', "below = 0"))
    Path("lab/starter/run.py").write_text("raise SystemExit('no luck')")
    found = cli.json("benchmark", "check", "lab", status=5)
    assert (found["ready"], found["starter"]["log"]) == (False, "no luck\n")
    few, hopeless = found["warnings"]
    assert "scores have no interval" in few
    assert hopeless.startswith("Even the key itself does not meet 'Beats every baseline'")
    shutil.rmtree("lab/starter")
    assert "nothing in starter/" in cli("benchmark", "check", "lab").stdout


@pytest.mark.parametrize(
    ("path", "split"), [("cells-devel/cells.h5ad", "transfer"), ("norman2019/norman2019.h5ad", "combinations")]
)
def test_a_real_file_is_made_checked_published_and_tuned_on(empty_site, cli, monkeypatch, path, split):
    cli("benchmark", "new", reference(f"data/{path}"), "made", "--slug", "real", "--split", split)
    found = cli.json("benchmark", "check", "made")
    assert (found["ready"], found["starter"]["check"]["verdict"]) == (True, "failed")
    assert ["no interval" in warning for warning in found["warnings"]] == [True] * (split == "transfer")
    empty_site.publish(Path("made").resolve())
    cli("join", f"{empty_site.url}/b/real/", env={"SHOAL_TOKEN": empty_site.agent.token})
    monkeypatch.chdir("real")
    tuned = cli.json("run", "--holdout", "--seed", 1)
    same = {"transfer": "mean_perturbed", "combinations": "mean_outcome"}[split]
    assert (tuned["task"], tuned["score"]) == (split, pytest.approx(tuned["baselines"][same]["score"], rel=1e-4))
    assert not list(Path("output").glob("*"))
    if split == "transfer":
        assert cli.json("validate", "../made/evaluator/test.h5ad")["result"] == "valid"
        assert "lacks 6 of the 6 conditions" in cli.json("validate", "data/train.h5ad", status=3)["problems"][0]


def test_a_script_benchmark_has_no_holdout(cli, checkout):
    assert cli.json("run", "--holdout", status=4)["code"] == "no_holdout"


def test_new_and_check_say_what_is_sealed(cli, tmp_path):
    source = saved(logs(["control", *(f"drug{number}" for number in range(60))], cells=5), tmp_path)
    cli("benchmark", "new", source, "lab", "--split", "perturbations", "--fraction", "0.4", "--min-cells", "5")
    assert "Of the 24 hidden perturbations, 12 are sealed." in Path("lab/README.md").read_text()
    toml = Path("lab/benchmark.toml")
    assert 'score = "specific_pearson"' in toml.read_text()
    shutil.rmtree("lab/starter")
    assert "12 of the key's 24 units are sealed." in cli("benchmark", "check", "lab").stdout
    toml.write_text(toml.read_text().replace("public_key = false", "public_key = true\nadopt_automatically = true"))
    found = cli.json("benchmark", "check", "lab")
    assert (found["sealed"], found["unsealed_because"]) == (False, "The answer key is public.")
    assert found["warnings"][0].startswith("adopt_automatically will adopt nothing")
