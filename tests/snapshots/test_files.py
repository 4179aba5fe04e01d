"""What a snapshot's files say, and that users' text stays text in each."""

import csv
import json
import re
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
import yaml

from shoal.snapshots import checksums, latex, methods, sheets, tables
from shoal.snapshots.contents import Contents, Receipt
from tests.support.boards import BRANCH, TITLE
from tests.support.users import Clone


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def contents_of(folder, **changes):
    contents = Contents.model_validate_json((folder / "snapshot.json").read_bytes())
    return contents.model_copy(update={"benchmark": contents.benchmark.model_copy(update=changes)})


def test_pages_show_text_as_text_and_lead_only_to_files_that_are_there(released):
    pages = {path: Page(path) for path in released.rglob("*.html")}
    for path, page in pages.items():
        assert TITLE in page.text
        for tag, attributes in page.tags:
            assert tag != "script"
            address = attributes.get("src") or attributes.get("href") or "data:"
            if not address.startswith(("data:", "http://", "https://") if tag == "a" else "data:"):
                assert (path.parent / unquote(address)).is_file(), (path, address)
    assert BRANCH in pages[released / "index.html"].text
    task = pages[released / "task.html"]
    assert "<script>alert(2)</script>" in task.text
    assert "math" in dict(task.tags)


def test_the_csv_has_each_row_with_a_commit_that_the_bundle_holds(released, tmp_path):
    rows = {row["name"]: row for row in csv.DictReader((released / "leaderboard.csv").read_text().splitlines())}
    assert (rows["good"]["rank"], rows[f"'{BRANCH}"]["rank"], rows["zeros"]["kind"]) == ("1", "2", "control")
    assert float(rows["good"]["low"]) < float(rows["good"]["score"]) < float(rows["good"]["high"])
    assert "method" not in rows["good"]
    Clone(tmp_path, "reader").git("clone", released / "repository.bundle", "code")
    clone = Clone(tmp_path / "code", "reader")
    assert (clone.head, clone.git("rev-parse", "origin/route-1")) == (rows["main"]["commit"], rows["good"]["commit"])


def test_figures_are_a_column_wide_and_carry_their_fonts(released):
    for name in ("leaderboard", "sealed", "time", "groups"):
        svg = ElementTree.parse(released / f"figures/{name}.svg").getroot()
        assert float(svg.get("width").removesuffix("pt")) == pytest.approx(89 / 25.4 * 72)
        assert not {each.tag.rpartition("}")[2] for each in svg.iter()} & {"text", "img", "image", "script"}
        pdf = (released / f"figures/{name}.pdf").read_bytes()
        assert b"/FontFile2" in pdf
        assert b"/Type3" not in pdf


def test_the_metadata_names_the_authors_and_every_file(released):
    cited = yaml.safe_load((released / "CITATION.cff").read_text())
    assert cited["title"].startswith(TITLE)
    assert cited["authors"] == [{"family-names": "O'Neil: x", "given-names": "Zoë"}, {"name": "null"}]
    assert cited["doi"] == "10.5281/zenodo.1"
    graph = {each["@id"]: each for each in json.loads((released / "ro-crate-metadata.json").read_text())["@graph"]}
    parts = {unquote(part["@id"]) for part in graph["./"]["hasPart"]}
    assert parts == set(checksums.files_in(released)) - {"ro-crate-metadata.json", "SHA256SUMS"}


def test_latex_gets_no_command_from_anyone(released):
    assert latex.escaped("\\input{x} 5% a_b--c [α 中\n\n^^5c") == (
        r"\textbackslash{}input\{x\} 5\% a\_b-{}-c {[}\ensuremath{\alpha} {[}U+4E2D{]} "
        r"\textasciicircum{}\textasciicircum{}5c"
    )
    for path in released.rglob("*.tex"):
        assert not re.search(r"\\input\{secret|(?<!\\)[%$#]|<img", path.read_text()), path


def test_the_methods_follow_the_settings_and_the_receipts(released):
    said = (released / "methods.txt").read_text()
    for words in (
        "By Us & them (https://example.org/a_b).",
        "600 s and 4,096 MB",
        "ranked by RMSE (lower is better)",
        "2,000 bootstrap resamples of the 20 scored perturbations",
        "50 % of the answers were sealed",
        "The answers were released",
    ):
        assert words in said
    receipts = [Receipt.model_validate_json(path.read_bytes()) for path in released.glob("receipts/*")]
    unconfined = {each.check: each.model_copy(update={"sandboxed": False}) for each in receipts}
    other = methods.paragraph(contents_of(released, sealed=False, public_key=True), unconfined)
    for words in ("For 3 results it ran with no sandbox", "No part of the answers was sealed", "public elsewhere"):
        assert words in other


def test_a_long_board_keeps_main_and_the_controls_and_names_methods(released):
    contents = contents_of(released)
    good = next(row for row in contents.rows if row.name == "good")
    many = [good.model_copy(update={"name": f"try-{n}", "method": "ridge"}) for n in range(100)]
    contents = contents.model_copy(update={"rows": many + contents.rows})
    table = latex.files(contents, tables.tables(contents), [], "")["tables/leaderboard.tex"]
    assert all(words in table for words in ("try-0 (ridge)", "& main", "& zeros", f"40 of {len(contents.rows)} rows"))
    assert sheets.sheets(contents)["leaderboard.csv"][99]["method"] == "ridge"


@pytest.mark.parametrize(
    ("values", "written"),
    [
        ([0.5, -0.0001, None], ["0.500", "0.000", ""]),
        ([0.12341, 0.12344], ["0.12341", "0.12344"]),
        ([90.0, -40.0], ["90", "−40"]),
        ([2e-7, 0.0, 3e-5], ["2.00e−07", "0.000000", "3.00e−05"]),
    ],
)
def test_a_column_has_the_digits_that_tell_its_values_apart(values, written):
    assert list(map(tables.number_format(values), values)) == written
