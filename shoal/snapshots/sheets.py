"""A snapshot's tables as CSV, with every figure in full."""

from shoal.core.spreadsheets import as_csv
from shoal.snapshots import layout
from shoal.snapshots.contents import Contents, Row, SealedRow

Record = dict[str, object]

_LEADERBOARD = ("rank", "kind", "name", "score")


def sheets(contents: Contents) -> dict[str, list[Record]]:
    """By path, a record for each line."""
    found = {
        layout.LEADERBOARD: [_of_row(contents, row) for row in contents.rows],
        "tables/groups.csv": [
            _naming(row) | {"column": column, "group": group, "quantity": quantity, "value": value}
            for row in contents.rows
            for column, groups in row.groups.items()
            for group, quantities in groups.items()
            for quantity, value in quantities.items()
        ],
        "tables/sealed.csv": [_of_sealed(row) for row in contents.final.results] if contents.final else [],
    }
    return {
        path: _with_methods_if_any(records) for path, records in found.items() if records or path == layout.LEADERBOARD
    }


def written(records: list[Record]) -> str:
    # With no byte order mark, as programs read these.
    return as_csv([records[0] if records else _LEADERBOARD, *(each.values() for each in records)]).removeprefix(
        "\ufeff"
    )


def _with_methods_if_any(records: list[Record]) -> list[Record]:
    if any(record["method"] for record in records):
        return records
    return [{name: value for name, value in record.items() if name != "method"} for record in records]


def _naming(row: Row) -> Record:
    return {"rank": row.rank, "kind": row.category, "name": row.name, "method": row.method, "route": row.route}


def _of_row(contents: Contents, row: Row) -> Record:
    record = _naming(row) | {
        "score": row.score,
        "low": row.interval and row.interval.low,
        "high": row.interval and row.interval.high,
        **row.model_dump(include={"author", "owner", "verdict", "check", "commit", "tries", "confirmation"}),
        **row.model_dump(include={"leads", "tied", "recomputed", "uploaded", "same_outputs_as", "after_reveal"}),
        "disqualified": row.disqualified,
        "since": row.since and row.since.isoformat(timespec="seconds"),
        **({"data": "simulated"} if contents.benchmark.simulated else {}),
    }
    # A scorer's quantity may have a name that is taken, such as "score".
    return record | {
        f"quantity_{name}" if name in record else name: row.quantities.get(name) for name in contents.quantities
    }


def _of_sealed(row: SealedRow) -> Record:
    interval = row.sealed_interval
    ends = {"sealed_low": interval and interval.low, "sealed_high": interval and interval.high}
    return row.model_dump(exclude={"sealed_interval"}) | ends
