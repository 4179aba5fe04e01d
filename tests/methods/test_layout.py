import pytest

from shoal.methods.layout import TOP, among, scripts_of

FILES = ["run.py", "lib.py", "methods/util.py", *(f"methods/{m}/{f}" for m in "ab" for f in ("shoal.toml", "run.py"))]


@pytest.mark.parametrize(
    ("commits", "said", "expected"),
    [
        ([["methods/b/run.py"], ["methods/a/run.py"]], None, "b"),
        ([["lib.py"], ["methods/b/deep/x.py", "run.py"]], None, "b"),
        ([["run.py"], ["methods/a/run.py"]], None, TOP),
        ([["lib.py", "methods/util.py"]], None, TOP),
        ([["methods/a/run.py"], ["shoal.toml"]], "b", "b"),
        # A key that came with main does not turn later routes into attempts at its method.
        ([["methods/a/run.py"]], "b", "a"),
        ([["lib.py"]], "b", "b"),
        ([["methods/gone/run.py"]], "gone", TOP),
    ],
)
def test_a_route_is_an_attempt_at_the_method_that_it_changed_last(commits, said, expected):
    assert among(FILES, "python run.py").attempted(commits, said) == expected


def test_the_top_is_a_method_unless_its_script_is_only_in_the_folders():
    assert among(FILES, "python run.py").names == [TOP, "a", "b"]
    assert among(FILES[1:], "python run.py").names == ["a", "b"]
    assert among(FILES[1:], "make").names == [TOP, "a", "b"]


def test_a_folder_without_its_file_or_with_an_odd_name_is_shared_code_and_its_author_is_told():
    bare = among(["run.py", "methods/ridge/run.py"], "python run.py")
    assert (bare.folders, bare.shows("run.py", TOP)) == ((), True)
    assert "An empty shoal.toml in it makes it a method" in bare.remark
    assert "name is up to 40" in among(["methods/a b; rm/shoal.toml"], "python run.py").remark


def test_only_relative_names_count_as_scripts():
    assert scripts_of("python3.11 ./src/fit.py --out $SHOAL_OUTPUT/p.csv /app/x.sh && Rscript run.R") == [
        "src/fit.py",
        "run.R",
    ]
