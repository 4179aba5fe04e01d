from shoal.runner.app_folder import link_data


def test_the_folders_of_the_outputs_are_there_to_write_in(tmp_path):
    (tmp_path / "data").mkdir()
    link_data(tmp_path / "data", "/data", tmp_path / "app", but=["a.csv", "results/final/calls.csv"])
    assert sorted(path.name for path in (tmp_path / "app").rglob("*")) == ["final", "results"]
