"""Each change is made as by a forger who also writes the checksums again, unless the test is of those."""

import json

import pytest

from shoal.snapshots import checksums, sheets
from shoal.snapshots.contents import Contents
from tests.support.users import Clone


@pytest.fixture
def problems(cli, released):
    def check(*options, status=1):
        checksums.write(released)
        return "\n".join(cli.json("snapshot", "--check", released, *options, status=status)["problems"])

    return check


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def good(document):
    return next(row for row in document["rows"] if row["name"] == "good")


def row_of(folder):
    return good(json.loads((folder / "snapshot.json").read_text()))


def write_sheets(folder):
    for name, records in sheets.sheets(Contents.model_validate_json((folder / "snapshot.json").read_bytes())).items():
        (folder / name).write_text(sheets.written(records))


def test_an_untouched_snapshot_is_scored_again_and_added_files_are_only_named(cli, released):
    (released / "report.pdf").write_text("Compiled")
    report = cli.json("snapshot", "--check", released)
    assert (report["ok"], report["checks"], report["scored"]) == (True, 3, 3)
    assert "'report.pdf'" in report["notes"][0]


def test_a_changed_a_missing_and_a_linked_file_are_named(cli, released, tmp_path):
    (released / "index.html").write_text("We won.")
    (released / "methods.txt").unlink()
    (released / "style.css").rename(tmp_path / "style.css")
    (released / "style.css").symlink_to(tmp_path / "style.css")
    said = cli("snapshot", "--check", released, status=1).stdout
    assert all(words in said for words in ("index.html has changed", "methods.txt is missing", "style.css is missing"))


def test_a_changed_score_is_caught_however_far_the_forger_goes(released, problems):
    row, sheet = row_of(released), released / "leaderboard.csv"
    sheet.write_text(sheet.read_text().replace(str(row["score"]), "0.5", 1))
    assert "of leaderboard.csv has '0.5' as 'score'" in problems()
    edit(released / "snapshot.json", lambda document: good(document).update(score=0.5))
    write_sheets(released)
    assert problems() == f"The score of 'good' is 0.5, but receipts/{row['check']}.json has {row['score']}."
    edit(released / f"receipts/{row['check']}.json", lambda receipt: receipt.update(score=0.5))
    assert problems("--no-scoring", status=0) == ""
    assert problems().startswith(f"Scored again, the score of 'good' is {str(row['score'])[:6]}")


def test_a_changed_control_and_a_changed_sealed_score_are_caught(released, problems):
    def forge(document):
        next(row for row in document["rows"] if row["name"] == "zeros")["score"] += 1
        next(row for row in document["final"]["results"] if row["name"] == "good")["sealed_score"] -= 0.01

    edit(released / "snapshot.json", forge)
    write_sheets(released)
    found = problems()
    assert "the score of 'zeros'" in found
    assert "the sealed score of 'good'" in found


def test_a_changed_output_is_caught_also_with_its_receipt(released, problems):
    check = row_of(released)["check"]
    output = released / f"outputs/{check}/prediction.csv"
    output.write_bytes(next(path for path in released.glob("outputs/*/*") if path != output).read_bytes())
    assert problems() == f"outputs/{check}/prediction.csv is not the output that check {check} scored."
    outputs = {"prediction.csv": checksums.digest_of(output)}
    edit(released / f"receipts/{check}.json", lambda receipt: receipt.update(outputs=outputs))
    assert "Scored again, the score of 'good'" in problems()


def test_changed_settings_and_a_changed_key_are_caught(released, problems):
    edit(released / "snapshot.json", lambda document: document["release"]["settings"]["verifier"].update(layer="Y"))
    assert "not those of the verifier that the receipts name" in problems()
    (released / "benchmark/evaluator/truth.h5ad").write_text("Another")
    assert problems() == "benchmark/evaluator/truth.h5ad is not the file that the verifier had."


def test_a_changed_commit_is_caught(released, problems, tmp_path):
    bundle, row = released / "repository.bundle", row_of(released)
    whole = bundle.read_bytes()
    Clone(tmp_path, "forger").git("clone", "--mirror", bundle, "code")
    clone = Clone(tmp_path / "code", "forger")
    forged = clone.git("commit-tree", "main^{tree}", "-m", "Forged")
    clone.git("update-ref", "refs/heads/route-1", forged)
    clone.git("bundle", "create", bundle, "--branches")
    assert f"'route-1' is at {forged}, and should be at {row['commit']}" in problems()
    for path in (released / "snapshot.json", released / "leaderboard.csv", *released.glob("receipts/*")):
        path.write_text(path.read_text().replace(row["commit"], forged))
    assert problems() == f"The commit {forged} does not have the tree that check {row['check']} is of."
    bundle.write_bytes(whole[:-100] + bytes(100))
    assert "repository.bundle is damaged" in problems()


def test_what_cannot_be_checked_gets_its_reason(cli, released, problems, tmp_path):
    def refusal(folder):
        return cli.json("snapshot", "--check", folder, status=4)["detail"]

    assert "is no snapshot" in refusal(tmp_path / "nothing")
    edit(released / "snapshot.json", lambda document: document["release"].update(revision=0))
    checksums.write(released)
    assert "--no-scoring" in refusal(released)
    edit(released / "snapshot.json", lambda document: document.update(format=99))
    assert "format 99" in refusal(released)
    edit(released / "snapshot.json", lambda document: document.update(format=1, rows=[{}]))
    assert "snapshot.json cannot be read. rows.0.kind" in problems()
    (released / "SHA256SUMS").write_text(f"{'0' * 64}  ../outside\n")
    assert "Line 1 of SHA256SUMS" in cli("snapshot", "--check", released, status=1).stdout
