from collections.abc import Callable
from dataclasses import dataclass

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.utils.http import urlencode

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.suites.models import Suite
from shoal.board import standings
from shoal.board.history import history
from shoal.board.leaderboard import Row
from shoal.board.table import Cell, Table
from shoal.core.errors import Refusal
from shoal.http import lookups
from shoal.web.charts import geometry
from shoal.web.pages import api_path, benchmark_page, filters, live
from shoal.web.paging import page_of
from shoal.web.text import figures
from shoal.web.text.spreadsheets import spreadsheet, streamed_spreadsheet
from verifiers.ranking import MAIN, Entry
from verifiers.results.check import Group

_PAGE = _SENT_WHOLE = 50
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
    # Called only for a row whose cells have not been drawn before.
    cells: Callable[[], list[Cell]]

    @property
    def facts(self) -> tuple[object, ...]:
        """All that it shows beside its rank and that can change. It is drawn again only when one of them does."""
        row, standing = self.row, self.row.standing
        if standing is None or (check := standing.head_check) is None:
            return (row.name, row.score, row.quantities, row.category, row.url, row.note)
        route, age = standing.route, figures.age(standing.since or check.created_at)
        state = (route.branch, route.state, route.disqualified, bool(route.conflicts), standing.stage, standing.same_as)
        marks = (standing.holds_disqualified, standing.confirmation)
        return (row.name, route.id, check.id, *state, *marks, row.leads, row.tied, row.attempts, age)


@live()
def leaderboard(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    table, view = _table(request, benchmark), _view(request)

    def line(row: Row) -> Line:
        return Line(row, lambda: [table.cell(row, quantity, table.group) for quantity in table.quantities])

    page, past = page_of(request, table.rows, _PAGE), history(benchmark)
    # Among hundreds of routes, the two rows that give the others their meaning would be pages away.
    shown = {(row.kind, row.name) for row in page.items}
    landmarks: list[Row | Entry] = [] if ("main", "main") in shown else [*table.ranking.among([MAIN])]
    landmarks += [past.reference] if past.reference and ("reference", past.reference.name) not in shown else []
    decimals = figures.decimals_for(row.score for row in page.items)
    context = {
        "page": page,
        "lines": list(map(line, page.items)),
        "elsewhere": list(map(line, table.rows_of(landmarks))) if landmarks else [],
        "decimals": decimals,
        "headings": [_heading(table, quantity) for quantity in table.quantities],
        "groups": [{"name": each[1], "value": "=".join(each), "chosen": each == table.group} for each in table.groups],
        "group": table.group,
        "has_methods": table.has_methods,
        "suites": Suite.objects.filter(members__benchmark=benchmark).order_by("slug")[:3],
        "by_method": table.is_by_method,
        "by": table.by,
        "interval": next((row.interval for row in page.items if row.interval), None),
        "way": table.way,
        "has_bounds": bool(table.bounds),
        "rechecking": benchmark.verifier.version > 1 and standings.awaiting_rechecks(benchmark),
        "required": [each for each in benchmark.spec.criteria if each.role == "required"],
        "in_full": "full" in request.GET,
        "chart": geometry.score_chart(past, benchmark.spec.verifier.better, decimals),
        "csv_query": urlencode(view | filters(request, "page")),
    }
    twin = api_path(benchmark, "leaderboard/", view | page.query)
    return benchmark_page(request, benchmark, "benchmark/leaderboard.html", context, tab="leaderboard", json=twin)


def _view(request: HttpRequest) -> dict[str, str]:
    return {name: value for name in ("group", "sort", "first", "by") if (value := request.GET.get(name))}


def _table(request: HttpRequest, benchmark: Benchmark) -> Table:
    try:
        return Table.asked(benchmark, **_view(request))
    except Refusal as refusal:
        raise Http404(refusal.detail) from None


def _heading(table: Table, quantity: str) -> Heading:
    better = table.better(quantity)
    if quantity != table.sorted_by:
        return Heading(quantity, better, "", better or "higher")
    order = "descending" if table.direction == "higher" else "ascending"
    return Heading(quantity, better, order, _OTHER_WAY[table.direction])


def as_csv(request: HttpRequest, slug: str) -> HttpResponseBase:
    """The rows of the address's view, with every figure in full. Without a `page`, all of them."""
    benchmark = lookups.benchmark(slug)
    table = _table(request, benchmark)
    columns: dict[str, Callable[[Row], object]] = {
        "rank": lambda row: row.rank,
        "kind": lambda row: row.category,
        "name": lambda row: row.name,
        "author": lambda row: row.standing and row.standing.route.author and row.standing.route.author.name,
        "owner": lambda row: row.owner and row.owner.name,
        "attempts": lambda row: row.attempts,
        "commit": lambda row: row.standing.route.head.sha if row.standing and row.standing.route.is_visible else None,
        "verdict": lambda row: row.standing and row.standing.head_check and row.standing.head_check.verdict,
        "low": lambda row: row.interval and row.interval.low,
        "high": lambda row: row.interval and row.interval.high,
        "outputs": lambda row: "uploaded, not reproduced" if row.uploaded else row.standing and "run here",
        "verifier": lambda row: benchmark.verifier.version if row.recomputed else None,
        "leads": lambda row: row.standing and row.leads,
        "tied": lambda row: row.tied,
        "same_outputs_as": lambda row: row.standing and row.standing.same_outputs_as,
        "since": lambda row: row.standing and row.standing.since and row.standing.since.isoformat(timespec="seconds"),
        "disqualified": lambda row: row.standing and row.standing.holds_disqualified,
        "confirmation": lambda row: row.standing and row.standing.confirmation,
        "tries": lambda row: row.standing and row.standing.head_check and row.standing.head_check.tries,
    }
    if table.has_methods:
        columns["method"] = lambda row: row.method
    if table.way:
        columns["to_ceiling"] = lambda row: row.to_ceiling
    if benchmark.revealed_at:
        columns["after_reveal"] = lambda row: row.standing and row.standing.after_reveal
    if table.group:
        columns["group"] = lambda row: "=".join(table.group or ())
    if benchmark.spec.simulated:
        columns["data"] = lambda row: "simulated"
    groups: list[Group | None] = [table.group] if table.group else [None, *table.groups]
    figures = [
        (quantity, group, scale)
        for group in groups
        for quantity in table.quantities
        for scale in (("raw", "rescaled") if quantity in table.bounds else ("raw",))
    ]
    names = [
        f"{name}{'_rescaled' * (scale != 'raw')}{f' ({group[1]})' if group else ''}" for name, group, scale in figures
    ]

    def line(row: Row) -> list[object]:
        cells = {(name, group): table.cell(row, name, group) for group in groups for name in table.quantities}
        values = [getattr(cells[name, group], scale) for name, group, scale in figures]
        return [*(column(row) for column in columns.values()), *values]

    name, header = f"{slug}-leaderboard.csv", [*columns, *names]
    if "page" in request.GET:
        return spreadsheet(name, [header, *map(line, page_of(request, table.rows, _PAGE).items)])
    if len(table.ranking.rows) <= _SENT_WHOLE:
        return spreadsheet(name, [header, *map(line, table.rows())])
    return streamed_spreadsheet(name, header, (map(line, rows) for rows in table.batches()))
