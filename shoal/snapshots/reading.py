"""Reading a board through the API, as a visitor wherever the site lets one in."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from pydantic import ValidationError

from shoal.client import Benchmark, Client, ShoalError
from shoal.snapshots.contents import Contents, Receipt, Receipts
from verifiers.ranking import sort_key

_PAGE = 500
_TRIES = 3
_TERMS = (
    "The data comes with terms, which each person accepts on the site, so this folder holds no data and no outputs."
)
_UNWANTED = (
    "This folder was made without the data, the outputs and the key. The receipts have the digests of the first two."
)


def read(benchmark: Benchmark, *, with_files: bool) -> tuple[Contents, Receipts]:
    with _as_visitor(benchmark) as public:
        for _ in range(_TRIES):
            try:
                if found := _read(public, with_files):
                    return found
            except ValidationError as error:
                detail = f"The server's answers do not fit this release of Shoal: {first_fault(error)}"
                raise ShoalError(detail, code="version") from None
    detail = f"The board of {benchmark.slug} changed each time that it was read. Try again when it is quieter."
    raise ShoalError(detail, code="changing")


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"].rstrip(".") + "."]))


@contextmanager
def _as_visitor(benchmark: Benchmark) -> Iterator[Benchmark]:
    with Client(benchmark.client.url) as client:
        visitor = Benchmark(client, benchmark.slug)
        try:
            visitor.details()
        except ShoalError as error:
            if error.code != "token_needed" or not benchmark.client.token:
                raise
            visitor = benchmark
        yield visitor


def _read(benchmark: Benchmark, with_files: bool) -> tuple[Contents, Receipts] | None:
    """None if the board changed meanwhile in a way that would make the folder contradict itself."""

    def get(rest: str) -> Any:
        return benchmark.client.get(benchmark.path(rest))

    def each(rest: str, **asked: str) -> list[Any]:
        return list(benchmark.client.each(benchmark.path(rest), limit=_PAGE, **asked))

    details = get("")
    if details["routes_are_private"]:
        detail = f"The routes of {benchmark.slug} are private until it closes. Make the snapshot then."
        raise ShoalError(detail, code="routes_are_private")
    rows, lead, main = each("leaderboard/"), get("now/")["lead"], get("main/")
    if _order(rows) != _order(each("leaderboard/")):
        return None
    if get("methods/")["results"]:
        rows = _with_methods(rows, each("leaderboard/", by="main"), details["verifier"]["better"])
    routes = {route["number"]: route for route in each("routes/")}
    checks = dict.fromkeys(row["check"] for row in rows if row["check"])
    receipts = {check: Receipt.model_validate(get(f"checks/{check}/receipt/")) for check in checks}
    branches = {"main": main["head"]}
    for row in (row for row in rows if row["check"]):
        route = routes.get(row["route"]) if row["route"] else main
        # Routes with one tree share a check, whose receipt names the commit of whichever came first.
        is_head = route and route["check"] and route["check"]["id"] == row["check"]
        row["commit"] = route["head"] if route and is_head else receipts[row["check"]].commit
        if row["route"]:
            branches[f"route-{row['route']}"] = row["commit"]
    for check, receipt in receipts.items():
        if receipt.commit not in branches.values():
            branches[f"check-{check}"] = receipt.commit
    release = get("key/")["release"]
    facts = {
        "shoal": version("shoal"),
        "taken_at": datetime.now(UTC).replace(microsecond=0),
        "benchmark": details,
        "maintainers": [account["name"] for account in each("maintainers/")],
        "routes": details["stages"]["routes"],
        "lead": lead["sentence"] if lead else "",
        "audit": get("audit/"),
        "rows": rows,
        "final": get("sealed/") if details["sealed"] and details["status"] == "closed" else None,
        "branches": branches,
        "public_data": [file | {"path": f"data/{file['name']}"} for file in each("data/")],
        "release": release,
        "files_left_out": _TERMS if details["terms"] and not release else "" if with_files else _UNWANTED,
    }
    if get("")["verifier"]["version"] != details["verifier"]["version"]:
        return None
    return Contents.model_validate(facts), receipts


def _with_methods(rows: list[Any], of_main: list[Any], better: str) -> list[Any]:
    """Also main's methods that no route stands for, such as its baselines. They take no place among routes."""
    checks, rows = {row["check"] for row in rows}, list(rows)
    for row in (row for row in of_main if row["kind"] == "main" and row["check"] not in checks):
        own = sort_key(row["score"], better) or 0
        worse = (at for at, each in enumerate(rows) if (key := sort_key(each["score"], better)) is None or key > own)
        rows.insert(next(worse, len(rows)), row | {"name": "main", "rank": None, "leads": False, "tied": None})
    return rows


def _order(rows: list[Any]) -> list[tuple[str, int | None]]:
    return [(row["name"], row["check"]) for row in rows]
