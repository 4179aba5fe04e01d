from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from shoal.board.suite.table import Row, Table, table_of
from shoal.core.errors import Conflict
from shoal.http import lookups
from shoal.web.pages import page
from shoal.web.text.spreadsheets import spreadsheet

_OF_A_CELL = ("score", "rescaled", "low", "high", "rank", "is_best", "tied")


def suite_page(request: HttpRequest, suite: str) -> HttpResponse:
    return page(request, "suites/table.html", {"table": _table(suite)}, json=f"/api/v1/suites/{suite}/")


def as_csv(request: HttpRequest, suite: str) -> HttpResponse:
    table = _table(suite)
    header = [
        "rank",
        "method",
        "route",
        "tree",
        "mean_rank",
        "mean_rank_low",
        "mean_rank_high",
        "tied",
        "mean_rescaled",
    ]
    header += [f"{name} ({each.benchmark.slug})" for each in table.data_sets for name in _OF_A_CELL]

    def line(row: Row) -> list[object]:
        own = row.mean_rank
        found: list[object] = [row.rank, row.name, row.route.number, row.tree, own.mean, own.low, own.high, own.tied]
        found.append(row.mean_rescaled)
        for cell in row.cells:
            found += [cell.check and cell.check.score, *(getattr(cell, name) for name in _OF_A_CELL[1:])]
        return found

    return spreadsheet(f"{suite}.csv", [header, *map(line, table.rows)])


def _table(slug: str) -> Table:
    try:
        return table_of(lookups.suite(slug))
    except Conflict as refusal:
        raise PermissionDenied(refusal.detail) from None
