import pytest

from tests.authoring.preparing.stand_ins import unprepared
from tests.reference import reference
from tests.support.users import until


@pytest.mark.long
def test_on_real_plates_a_route_that_normalises_passes_and_one_that_skips_it_fails(shoal, tmp_path):
    folder, table = unprepared("planted-morphology", tmp_path), reference("data/bbbc021/profiles.parquet")
    (folder / "evaluator/seed.txt").write_text("0")
    shoal.run("benchmark", "prepare", folder, "--from", table)
    assert "There is a gap" in shoal.run("benchmark", "calibrate", folder, "--freeze").stdout
    admin = shoal.start_with_admin("planted-morphology")
    assert "entries that know no biology, and none wins." in shoal.publish(folder, admin).stdout

    for example in ("per_plate", "all_wells"):
        admin.push(example, {"run.py": (folder / f"examples/{example}.py").read_text()})
    assert [admin.finished(branch)["check"]["verdict"] for branch in ("per_plate", "all_wells")] == ["passed", "failed"]
    assert until(lambda: admin.get("main/")["check"])["verdict"] == "failed"
    assert not admin.get()["simulated"]
    assert "supplied: 632 wells on 55 plates" in admin.page("")
