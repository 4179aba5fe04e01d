import csv
import re
from collections.abc import Callable
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header

from shoal.benchmarks.models import Benchmark
from shoal.board import standings
from shoal.board.history import history
from shoal.board.leaderboard import Row, row_of, with_attempts, with_ties
from shoal.board.models import Stage
from shoal.board.table import Cell, Table
from shoal.http import lookups
from shoal.web import charts, figures
from shoal.web.pages import api_path, benchmark_page, live
from shoal.web.paging import page_of

_OTHER_WAY = {"higher": "lower", "lower": "higher"}


@dataclass(frozen=True)
class Heading:
    quantity: str
    better: str | None
    sorted: str
    # Which values a click puts first.
    first: str


@dataclass(frozen=True)
class Line:
    row: Row
    rank: int | None
    # Called only for a row whose cells have not been drawn before.
    cells: Callable[[], list[Cell]]

    @property
    def facts(self) -> tuple[object, ...]:
        """All that it shows beside its rank and that can change. It is drawn again only when one of them does."""
        row, standing = self.row, self.row.standing
        if standing is None or (check := standing.head_check) is None:
            return (row.name, row.score, row.quantities, row.category, row.url, row.note)
        route, age = standing.route, figures.age(check.created_at)
        state = (route.branch, route.state, route.disqualified, bool(route.conflicts), standing.stage, standing.same_as)
        return (route.id, check.id, *state, row.leads, row.tied, row.attempts, age)


@live()
def leaderboard(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    table = Table(benchmark)
    group = next((group for group in table.groups if "=".join(group) == request.GET.get("group")), None)
    by = request.GET["sort"] if request.GET.get("sort") in table.quantities else benchmark.spec.verifier.score or ""
    first = (
        request.GET["first"]
        if request.GET.get("first") in _OTHER_WAY
        else table.better(by) or benchmark.spec.verifier.better
    )

    def line(row: Row) -> Line:
        return Line(row, rank(row), lambda: [table.cell(row, quantity, group) for quantity in table.quantities])

    page = page_of(request, lambda start, stop: table.rows(by=by, group=group, first=first, start=start, stop=stop))
    rank = table.ranks(page.items)
    past, main = history(benchmark), standings.of_main(benchmark)
    # Among hundreds of routes, the two rows that give the others their meaning would be pages away.
    shown = {(row.kind, row.name) for row in page.items}
    landmarks = [row_of(main) if main.sort_key is not None else None, past.reference]
    context = {
        "page": page,
        "lines": [line(row) for row in with_ties(benchmark, with_attempts(benchmark, page.items))],
        "elsewhere": [line(row) for row in landmarks if row and (row.kind, row.name) not in shown],
        "headings": [_heading(table, quantity, by, first) for quantity in table.quantities],
        "groups": [{"name": each[1], "value": "=".join(each), "chosen": each == group} for each in table.groups],
        "group": group,
        "interval": next((row.interval for row in page.items if row.interval), None),
        "has_bounds": bool(table.bounds),
        "rechecking": benchmark.verifier.version > 1 and _awaits_a_recheck(benchmark),
        "in_full": "full" in request.GET,
        "chart": charts.score_chart(past, benchmark.spec.verifier.better),
    }
    twin = api_path(benchmark, "leaderboard/")
    return benchmark_page(request, benchmark, "benchmark/leaderboard.html", context, tab="leaderboard", json=twin)


def _awaits_a_recheck(benchmark: Benchmark) -> bool:
    """Whether a head from before the current verifier is still to be run or checked."""
    waiting = benchmark.standings.filter(stage=Stage.COMPUTING, pushed_at__lt=benchmark.verifier.created_at)
    return waiting.exists()


def _heading(table: Table, quantity: str, by: str, first: str) -> Heading:
    better = table.better(quantity)
    if quantity != by:
        return Heading(quantity, better, "", better or "higher")
    return Heading(quantity, better, "descending" if first == "higher" else "ascending", _OTHER_WAY[first])


def as_csv(request: HttpRequest, slug: str) -> HttpResponse:
    """Every row with every figure in full."""
    benchmark = lookups.benchmark(slug)
    table, verifier = Table(benchmark), benchmark.spec.verifier
    rows = table.rows(by=verifier.score or "", group=None, first=verifier.better)
    columns: dict[str, Callable[[Row], object]] = {
        "rank": table.ranks(rows),
        "kind": lambda row: row.category,
        "name": lambda row: row.name,
        "author": lambda row: row.standing and row.standing.route.author and row.standing.route.author.name,
        "owner": lambda row: row.owner and row.owner.name,
        "attempts": lambda row: row.attempts,
        "commit": lambda row: row.standing and row.standing.route.head.sha,
        "verdict": lambda row: row.standing and row.standing.head_check and row.standing.head_check.verdict,
        "low": lambda row: row.interval and row.interval.low,
        "high": lambda row: row.interval and row.interval.high,
        "outputs": lambda row: "uploaded, not reproduced" if row.uploaded else row.standing and "run here",
        "same_outputs_as": lambda row: row.standing and row.standing.same_outputs_as,
        "verifier": lambda row: benchmark.verifier.version if row.recomputed else None,
    }
    if benchmark.spec.simulated:
        columns["data"] = lambda row: "simulated"
    figures = [
        (quantity, group, scale)
        for group in (None, *table.groups)
        for quantity in table.quantities
        for scale in (("raw", "rescaled") if quantity in table.bounds else ("raw",))
    ]
    names = [
        f"{name}{'_rescaled' * (scale != 'raw')}{f' ({group[1]})' if group else ''}" for name, group, scale in figures
    ]

    response = HttpResponse(content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, f"{slug}-leaderboard.csv") or "attachment"
    response.write("\ufeff")  # Without it, Excel takes UTF-8 for a legacy encoding.
    writer = csv.writer(response)
    writer.writerow(map(_inert, [*columns, *names]))
    for row in with_attempts(benchmark, rows):
        values = [getattr(table.cell(row, quantity, group), scale) for quantity, group, scale in figures]
        writer.writerow(map(_inert, [*(column(row) for column in columns.values()), *values]))
    return response


def _inert(value: object) -> object:
    """Keep a spreadsheet from running text as a formula, also where it splits cells at semicolons."""
    if not isinstance(value, str):
        return value
    return re.sub(r"(\A|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", value)
