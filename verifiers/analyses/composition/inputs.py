"""Reading a study: a table of scores and a table of regimes, joined on the condition. Every gap raises Unreadable."""

from collections.abc import Collection, Iterable
from pathlib import Path

from verifiers.analyses.composition.columns import filled, finite, flags, read_columns
from verifiers.analyses.composition.policy import Policy
from verifiers.analyses.composition.study import Regimes, Run, Study
from verifiers.errors import Unreadable
from verifiers.readers import column_key
from verifiers.readers.delimited import TextTable
from verifiers.text import counted, quoted, some, some_quoted, suggestion

MAX_MODELS = 100
MAX_LABELS = 100
# Runs × metrics × shares: the rows of the longest table.
MAX_POINTS = 2_000_000

_SCORES = {
    **{key: (f"{key}_id", key) for key in ("model", "condition", "run", "dataset", "split")},
    **{key: (f"metric_{key}", key) for key in ("value", "direction")},
    "metric": ("metric_name", "metric"),
    "status": ("metric_status",),
    **{key: (key,) for key in ("seed", "family")},
}
_REGIMES = {
    "condition": ("condition_id", "condition"),
    "arm": ("primary_arm", "arm", "regime"),
    "effect_size": ("effect_size_covariate", "effect_size"),
    "additivity_violation": ("additivity_violation_score", "additivity_violation"),
    **{key: (key,) for key in ("high_effect", "high_additivity_violation")},
}
_SIGNS = {"lower": 1, "lower_is_better": 1, "higher": -1, "higher_is_better": -1}


def read_study(scores: Path, regimes: Path, policy: Policy, better: str | None = None) -> Study:
    """`better`, "higher" or "lower", is for scores with no column of directions."""
    table = _registered(read_columns(scores, _SCORES, ["model", "condition", "value"]), policy)
    labels = read_columns(regimes, _REGIMES, ["condition", "arm"])
    conditions = sorted(set(filled(table, "condition")))
    metrics = filled(table, "metric") if "metric" in table.columns else ["value"] * len(table.lines)
    _require(table.name, "metric", filter(None, (policy.primary_metric, policy.secondary_metric)), set(metrics))
    runs = _runs(table, conditions, metrics)
    _require(table.name, "registered run", policy.focal_seed_run_ids or [], {run.name for run in runs})
    _require(table.name, "scores for the condition", filled(labels, "condition"), set(conditions))
    if not 2 <= (models := len({run.model for run in runs})) <= MAX_MODELS:
        raise Unreadable(f"{table.name} has {counted(models, 'model')}. The analysis takes 2 to {MAX_MODELS}.")
    if (points := len(runs) * len(set(metrics)) * len(policy.composition_grid.shares())) > MAX_POINTS:
        raise Unreadable(f"The curves would have {points:,} points; the limit is {MAX_POINTS:,}. Take a larger step.")
    dataset, split = (_single(table, column) for column in ("dataset", "split"))
    signs, notices = _signs(table, metrics, better), (*table.warnings, *labels.warnings)
    return Study(conditions, runs, signs, _regimes(labels, conditions, policy), policy, dataset, split, notices)


def _require(file: str, what: str, wanted: Iterable[str], present: Collection[str]) -> None:
    if missing := sorted({name for name in wanted if name not in present}):
        raise Unreadable(f"{file} has no {what} {some_quoted(missing)}.")


def _registered(table: TextTable, policy: Policy) -> TextTable:
    if policy.registered_run_ids is not None:
        runs, wanted = table.columns.get("run", table.columns["model"]), set(policy.registered_run_ids)
        _require(table.name, "rows of the registered run", wanted, set(runs))
        table = table.only([row for row, run in enumerate(runs) if run in wanted])
    for row, status in enumerate(table.columns.get("status", [])):
        if status.casefold() != "estimated":
            model, condition = (quoted(table.columns[key][row]) for key in ("model", "condition"))
            raise Unreadable(f"{table.name}, {table.where(row)}: {model} is {quoted(status)} for {condition}.")
    return table


def _single(table: TextTable, column: str) -> str:
    if len(found := sorted(set(table.columns.get(column) or [""]))) > 1:
        raise Unreadable(f"{table.name} mixes the {column}s {some_quoted(found)}. Keep one.")
    return found[0]


def _runs(table: TextTable, conditions: list[str], metrics: list[str]) -> list[Run]:
    models, blank = filled(table, "model"), [""] * len(metrics)
    seeds, families = table.columns.get("seed", blank), table.columns.get("family", blank)
    names = filled(table, "run") if "run" in table.columns else blank
    rows: dict[tuple[str, str, str], dict[tuple[str, str], int]] = {}
    for row, (metric, condition) in enumerate(zip(metrics, table.columns["condition"], strict=True)):
        first = rows.setdefault((models[row], names[row], seeds[row]), {}).setdefault((metric, condition), row)
        if first != row:
            raise Unreadable(
                f"{table.name}, {table.unit}s {table.lines[first]} and {table.lines[row]}: both score the model "
                f"{quoted(models[row])} on {quoted(condition)}. Tell them apart by a column metric, seed or run."
            )
    values, runs, every = finite(table, "value"), [], sorted(set(metrics))
    for (model, name, seed), found in sorted(rows.items()):
        run = name or (f"{model} seed {seed}" if seed else model)
        for metric in every:
            if missing := [quoted(each) for each in conditions if (metric, each) not in found]:
                raise Unreadable(
                    f"{table.name}: the model {quoted(model)}{f' (run {quoted(run)})' * (run != model)} has no "
                    f"{quoted(metric)} for {some(missing)}. Every model must cover every condition."
                )
        by_metric = {metric: values[[found[metric, each] for each in conditions]] for metric in every}
        runs.append(Run(run, model, by_metric, families[min(found.values())], seed))
    return runs


def _signs(table: TextTable, metrics: list[str], better: str | None) -> dict[str, int]:
    if "direction" not in table.columns:
        if better is None:
            raise Unreadable(f"{table.name} has no column 'direction'. Add --better higher or --better lower.")
        if len(set(metrics)) > 1:
            raise Unreadable(f"{table.name} has several metrics. Give each its own in a column 'direction'.")
        return {metrics[0]: _SIGNS[better]}
    signs: dict[str, int] = {}
    for row, (metric, word) in enumerate(zip(metrics, filled(table, "direction"), strict=True)):
        place = f"{table.name}, {table.where(row)}"
        if (sign := _SIGNS.get(column_key(word))) is None:
            raise Unreadable(f"{place}: {quoted(word)} is no direction. Write 'higher' or 'lower'.")
        if signs.setdefault(metric, _SIGNS[better] if better else sign) != sign:
            other = "--better" if better else "an earlier row"
            raise Unreadable(f"{place}: the direction of {quoted(metric)} contradicts {other}.")
    return dict(sorted(signs.items()))


def _regimes(table: TextTable, conditions: list[str], policy: Policy) -> Regimes:
    rows: dict[str, int] = {}
    for row, condition in enumerate(table.columns["condition"]):
        if rows.setdefault(condition, row) != row:
            raise Unreadable(f"{table.name}, {table.where(row)}: {quoted(condition)} is listed a second time.")
    _require(table.name, "label for the condition", conditions, rows)
    table = table.only([rows[condition] for condition in conditions])
    labels = filled(table, "arm")
    if len(known := sorted(set(labels))) > MAX_LABELS:
        raise Unreadable(f"{table.name} has {len(known):,} different labels; the limit is {MAX_LABELS}.")
    if policy.primary_arms is None and len(known) != 2:
        listed = some_quoted(known, 12)
        raise Unreadable(f"{table.name} has the labels {listed}. Name two of them: --arm A --arm B.")
    sides = policy.primary_arms or (known[0], known[1])
    for side in sides:
        if side not in known:
            raise Unreadable(f"{table.name} has no condition on the side {quoted(side)}. {suggestion(side, known)}")
    if sides[0] == sides[1]:
        raise Unreadable(f"Both sides are {quoted(sides[0])}. Name two different ones.")
    high = [flags(table, key) if key in table.columns else None for key in ("high_effect", "high_additivity_violation")]
    sizes = [finite(table, key) if key in table.columns else None for key in ("effect_size", "additivity_violation")]
    return Regimes(labels, sides, high[0], high[1], sizes[0], sizes[1])
