import csv
import io
import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoal.apps.benchmarks.models import Benchmark
from shoal.authoring.preparing import prepare
from shoal.board.history import History, Point, history
from shoal.board.leaderboard import Row
from shoal.flow.teamwork import look_for_conflicts
from shoal.web.charts import geometry
from shoal.web.templatetags import shoal as tags
from shoal.web.text import figures
from tests.authoring.preparing.stand_ins import unprepared
from tests.support import race, sums
from tests.support.html import part


def names(page):
    return re.findall(r'class="title"[^>]*>([^<]+)', page)


def downloaded(site):
    return list(csv.DictReader(io.StringIO(site.visitor.page("leaderboard.csv").removeprefix("\ufeff"))))


def test_every_metric_shows_raw_and_rescaled_per_group_and_sorts(empty_site, tmp_path):
    site, folder = empty_site, unprepared("perturbation-practice", tmp_path / "practice")
    prepare(folder)
    site.publish(folder)
    site.checked("ridge", {"run.py": (folder / "examples/ridge.py").read_text()})
    rows = site.visitor.get("leaderboard/")["results"]
    ridge, bounds = rows[1], Benchmark.objects.get().verifier.controls.bounds["mean_rowwise_rmse"]

    page = site.visitor.page("leaderboard/")
    assert names(page) == [row["name"] for row in rows]
    assert sorted(re.findall(r'<tr class="row-(\w+)', page)) == ["control"] * 7 + ["main", "route"]
    assert f'title="{ridge["score"]}">{ridge["score"]:.2f}<' in page
    for value in (*ridge["quantities"].values(), *ridge["rescaled"].values()):
        assert f'value="{value}"' in page

    def rmse(row):
        return row["groups"]["cell_type"]["B cells"]["mean_rowwise_rmse"]

    asked, by_name = {"group": "cell_type=B cells", "sort": "mean_rowwise_rmse"}, {row["name"]: row for row in rows}
    for first, reverse in (({}, False), ({"first": "higher"}, True)):
        order = [rmse(by_name[name]) for name in names(site.visitor.page("leaderboard/", params=asked | first))]
        assert order == sorted(map(rmse, rows), reverse=reverse)
    assert f'value="{rmse(ridge)}"' in site.visitor.page("leaderboard/", params=asked)

    line = downloaded(site)[1]
    assert (line["rank"], line["name"], float(line["overall"])) == ("1", "ridge", ridge["score"])
    assert float(line["mean_rowwise_rmse (B cells)"]) == rmse(ridge)
    assert float(line["mean_rowwise_rmse_rescaled (B cells)"]) == pytest.approx(1 - rmse(ridge) / bounds.worst)

    scales = site.visitor.page(f"checks/{ridge['check']}/")
    dots = re.findall(r'<circle class="value" cx="([0-9.]+)%" cy="10"', scales)
    assert [float(dot) / 100 for dot in dots] == pytest.approx(list(ridge["rescaled"].values()), abs=1e-4)
    assert "Myeloid cells" in part(scales, "quantities")


def test_ties_share_a_place_and_no_name_is_a_formula_in_a_spreadsheet(site):
    for branch, answer in (("=1+1", "60"), ("a;@SUM(1)", "80"), ("größe,x", "-50")):
        site.agent.push(branch, {"a.txt": answer})
    site.work()
    assert [(row["rank"], row["name"], row["closeness"]) for row in downloaded(site)] == [
        ("1", "'=1+1", "90.0"),
        ("1", "a;'@SUM(1)", "90.0"),
        ("", "main", "40.0"),
        ("3", "größe,x", "-20.0"),
    ]


def test_no_sign_starts_a_formula_in_a_references_name_or_a_heading(site):
    references = "".join(f'[[references]]\nname = "{sign}1"\nquantities = {{}}\n' for sign in "+-")
    toml = sums.FILES["benchmark.toml"].replace('["closeness"]', '["closeness", "=A1"]') + references
    site.publish(sums.write(site.benchmark, {"benchmark.toml": toml}))
    rows = downloaded(site)
    assert [row["name"] for row in rows] == ["'+1", "'-1"]
    assert "'=A1" in rows[0]


def test_main_is_a_step_line_of_its_own_scores_under_the_current_verifier(site):
    for answer in ("50", "60"):
        site.checked(f"says{answer}", {"a.txt": answer})
        site.admin.adopt(f"says{answer}")
    site.checked("says0", {"a.txt": "0"})
    past = history(Benchmark.objects.get())
    assert [point.score for point in past.main] == [40, 80, 90]
    assert [(point.score, point.passed) for point in past.checks] == [(40, False), (80, True), (90, True), (30, False)]
    assert "The best on the board is 90.00, by says60. Main went from 40.00 to 90.00." in site.visitor.page(
        "leaderboard/"
    )

    site.publish(sums.write(site.benchmark, {"evaluator/key.txt": "60 x"}))
    site.work()
    assert [point.score for point in history(Benchmark.objects.get()).main] == [50, 90, 100]


def chart_of(scores, reference=None):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    points = [Point(start + timedelta(hours=hour), score) for hour, score in enumerate(scores)]
    return geometry.score_chart(History(points, False, points, Row("reference", "paper", reference, {})), "higher")


def test_the_chart_puts_scores_where_its_axis_says():
    chart = chart_of([0.0, 0.4, 0.1], reference=0.3)
    assert [level.label for level in chart.levels] == ["0", "0.1", "0.2", "0.3", "0.4"]
    assert [mark.y for mark in (*chart.dots, chart.reference)] == ["100.00%", "0.00%", "75.00%", "25.00%"]
    assert [(line.y, line.y2) for line in chart.main[:3]] == [("100.00%",) * 2, ("100.00%", "0.00%"), ("0.00%",) * 2]


def test_one_wild_score_is_pinned_to_the_edge_and_flattens_nothing():
    at = datetime(2026, 1, 1, tzinfo=UTC)
    dots = [Point(at, 40, passed=False), Point(at, -999_840, passed=False), Point(at, 90)]
    chart = geometry.score_chart(History(dots, False, dots[:1], None), "higher")
    assert [level.label for level in chart.levels] == ["40", "60", "80", "100"]
    assert (chart.dots[1].kind, chart.dots[1].y) == ("below", "100.00%")


@pytest.mark.parametrize("kind", ["passed", "below"])
def test_a_name_stays_text_on_the_scale_and_off_it(kind):
    assert "<title>&lt;script&gt;" in tags.dots([geometry.Mark(label="<script>", kind=kind)])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_any_scores_fit_inside_the_chart(scores):
    chart = chart_of(scores)
    assert 2 <= len(chart.levels) <= 8
    assert all(-0.01 <= float(share[:-1]) <= 100.01 for dot in chart.dots for share in (dot.x, dot.y))


@pytest.mark.parametrize(("value", "shown"), [(0.4652, "0.47"), (0.0, "0.00"), (-0.0, "0.00"), (0.0091, "0.0091")])
def test_scores_show_two_decimals_unless_that_hides_them(value, shown):
    assert figures.score(value) == shown


def test_main_stays_in_sight_on_every_page(site):
    clone = site.checked("copy-0", {"a.txt": "60"})
    clone.git("push", "origin", *(f"@:copy-{number}" for number in range(1, 51)))
    first, second = (names(site.visitor.page(f"leaderboard/?page={number}")) for number in (1, 2))
    assert (len(first), first[-1], second[1:]) == (51, "main", ["main"])


def line_of(user, name):
    (line,) = (each for each in user.page("leaderboard/").split('<tr class="row-')[1:] if names(each)[0] == name)
    return line.partition("</tr>")[0]


def test_a_line_that_was_drawn_before_follows_what_happens_around_its_route(site, monkeypatch):
    def line(name="first"):
        return line_of(site.visitor, name)

    site.checked("first", {"a.txt": "60"})
    assert "1 attempt by owner" in line()
    site.checked("second", {"a.txt": "50"})
    assert "2 attempts by owner" in line()

    assert "Leads" in line()
    site.checked("best", {"a.txt": "70"}, by=site.outsider)
    assert "Leads" not in line()

    assert "Verified" in line("second")
    site.admin.adopt("second")
    assert "Adopted" in line("second")

    assert "Conflicts" not in line()
    look_for_conflicts()
    assert "Conflicts" in line()

    monkeypatch.setattr(figures, "age", lambda moment: "3 days ago")
    assert "3 days ago" in line()


def test_a_line_follows_its_branch_back_to_an_earlier_check_and_on_to_a_new_route(site):
    clone = site.checked("try", {"a.txt": "60"})
    clone.commit({"a.txt": "65"})
    clone.git("push", "origin", "@:try")
    site.work()
    assert ">95.00<" in line_of(site.visitor, "try")
    clone.git("push", "--force", "origin", "@~:try")
    assert ">90.00<" in line_of(site.visitor, "try")

    clone.git("push", "origin", ":try")
    clone.git("push", "origin", "@~:refs/heads/try")
    assert 'href="/b/sums/routes/2/"' in line_of(site.visitor, "try")


def test_a_tie_with_the_leader_ends_when_another_route_pulls_ahead(empty_site):
    site = race.publish(empty_site)
    site.checked("good", race.route(0.5 * race.SIGNAL))
    site.checked("alike", race.route(0.5 * race.SIGNAL + 0.002 * race.LUCK))
    assert "Tied with the leader" in site.visitor.page("leaderboard/")
    site.checked("best", race.route(race.SIGNAL), by=site.outsider)
    assert "Tied with the leader" not in site.visitor.page("leaderboard/")


def test_a_line_that_one_reader_was_shown_does_not_decide_what_the_next_sees(site):
    site.checked("copied", {"a.txt": "70"})
    assert "Flagged" in line_of(site.admin.logged_in(), "copied")
    assert "Flagged" not in line_of(site.visitor, "copied")
    assert ">100.00<" in line_of(site.visitor, "copied")
    assert ">100.0<" in site.visitor.page("leaderboard/?full=1")


def test_a_references_line_follows_each_correction(site):
    figure = "quantities = { closeness = 75, spread = 0.25 }"
    toml = sums.FILES["benchmark.toml"].replace('["closeness"]', '["closeness", "spread"]')
    toml += "".join(f'[[references]]\nname = "{name}"\n{figure}\n' for name in "ab")
    site.publish(sums.write(site.benchmark, {"benchmark.toml": toml}))
    assert names(site.visitor.page("leaderboard/")) == ["a", "b"]
    for old, new, shown in (
        ("= 75", "= 76", ">76.00<"),
        ("= 0.25", "= 0.75", 'value="0.75"'),
        ('name = "a"', 'name = "a"\nnote = "From table 2"', "From table 2"),
        ('name = "a"', 'name = "a"\nurl = "https://example.org/a"', 'href="https://example.org/a"'),
        ('name = "a"', 'name = "a"\ncontrol = true', ">Control<"),
    ):
        sums.edit(site.benchmark, "benchmark.toml", old, new)
        site.publish()
        assert shown in line_of(site.visitor, "a")
