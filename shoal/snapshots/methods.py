"""The paragraph for a paper's methods. Each sentence rests on a setting of the benchmark or on the receipts."""

from collections.abc import Iterator

from shoal.snapshots.contents import Contents, Receipts
from shoal.snapshots.plain_text import plain_text
from verifiers.benchmark.registry import KINDS
from verifiers.metrics.quantities import label
from verifiers.results.compare import DRAWS, ENOUGH_UNITS
from verifiers.text import counted, joined, some


def paragraph(contents: Contents, receipts: Receipts) -> str:
    parts = [_data(contents), _running(contents, receipts), _scoring(contents), _sealing(contents), _record(contents)]
    return " ".join(" ".join(sentence for part in parts for sentence in part).split())


def _sentence(text: str) -> str:
    return text.strip() if text.strip().endswith((".", "!", "?")) else f"{text.strip()}."


def _data(contents: Contents) -> Iterator[str]:
    details = contents.benchmark
    yield f"Methods were compared on the benchmark “{details.title}”, with Shoal ({details.url})."
    if details.simulated:
        yield "Its data are simulated."
    elif "semi-synthetic" in details.notices:
        yield "Its data are semi-synthetic."
    if details.credit:
        yield _sentence(f"Credit for the data: {plain_text(details.credit)}")
    if details.public_key:
        yield "Its answers are public elsewhere, so a method could have been fitted to them."


def _running(contents: Contents, receipts: Receipts) -> Iterator[str]:
    job, routes = contents.benchmark.job, [row for row in contents.rows if row.kind == "route"]
    yield (
        f"Participants pushed {counted(contents.routes, 'attempt')} as git branches, "
        f"of which {len(routes):,} had a result on the leaderboard."
    )
    uploaded = {row.check for row in contents.rows if row.uploaded}
    if ran := [receipt for check, receipt in receipts.items() if check not in uploaded]:
        limits = _limits(job.timeout_s, job.memory_mb)
        most = _limits(job.ceilings["timeout_s"], job.ceilings["memory_mb"])
        limits += "" if most == limits else f" by default, and to {most} on request"
        if unconfined := sum(not receipt.sandboxed for receipt in ran):
            yield f"Their code was run with its time and memory limited to {limits}."
            yield f"For {counted(unconfined, 'result')} it ran with no sandbox, and could have read the answers."
        else:
            yield f"Their code was run in a sandbox, with no network and no access to the answers, limited to {limits}."
    if count := sum(row.uploaded for row in contents.rows):
        yield (
            f"The outputs of {counted(count, 'result')} were uploaded by their authors: "
            "they were scored, but not reproduced."
        )
    if repeated := [len(receipt.job.seeds) for receipt in ran if len(receipt.job.seeds) > 1]:
        runs = joined([str(count) for count in sorted(set(repeated))], "or")
        yield f"For {counted(len(repeated), 'result')}, the figures are means over {runs} runs with different seeds."


def _limits(seconds: float, megabytes: float) -> str:
    return f"{seconds:,.10g} s and {megabytes:,.0f} MB"


def _scoring(contents: Contents) -> Iterator[str]:
    details, rows = contents.benchmark, contents.rows
    verifier = details.verifier
    scorer = "the benchmark's own scorer" if KINDS[verifier.kind].runs_scorer else f"Shoal's “{verifier.kind}” verifier"
    ranked = f", and ranked by {contents.score_label}" if verifier.score else ""
    if not any(row.recomputed for row in rows):
        yield "No result had been scored on the server" + (": those shown were published elsewhere." if rows else ".")
        return
    yield f"Outputs were scored on the server by {scorer}{ranked}."
    rescaled = dict.fromkeys(label(name) for row in rows for name in row.rescaled if name != "overall")
    if verifier.score == "overall" and rescaled:
        yield f"Overall is the mean of {joined(list(rescaled))}, each rescaled from a worst (0) to a best value (1)."
    if required := [criterion.rule for criterion in details.criteria if criterion.role == "required"]:
        yield f"A pass required {joined(required)}."
    if units := next((row.interval.units for row in rows if row.interval), None):
        yield (
            f"Intervals are 95 % percentile intervals from {DRAWS:,} bootstrap resamples of the {units:,} scored "
            "perturbations. Two results tie if the interval of their difference, paired by resample, includes zero."
        )
        if units < ENOUGH_UNITS:
            yield f"With fewer than {ENOUGH_UNITS} perturbations, such intervals are too narrow."
    elif verifier.score:
        yield "Scores have no intervals, so any difference between them may be noise."
    if controls := [row.name for row in rows if row.control and row.recomputed]:
        yield f"The same verifier scored {counted(len(controls), 'control')}: {some(controls, 12)}."
    if published := sum(not row.recomputed for row in rows):
        yield f"{counted(published, 'published result')} stood beside them, not recomputed."
    if contents.audit.state in ("passed", "failed"):
        yield contents.audit.summary


def _sealing(contents: Contents) -> Iterator[str]:
    details = contents.benchmark
    if not details.sealed:
        yield "No part of the answers was sealed, so repeated tries could have fitted the scores."
        return
    part = (
        f"{100 * details.sealed_share:.0f} % of the answers were"
        if details.sealed_share
        else "A part of the answers was"
    )
    yield (
        f"{part} sealed: the leaderboard's figures come from the rest, and until a closing the sealed part "
        "told only whether a gain or a pass held there."
    )
    if contents.final and contents.final.results:
        yield "Its scores were revealed when the benchmark closed, and are reported apart."
    if late := sum(bool(row.after_reveal) for row in contents.rows):
        yield f"The board has {counted(late, 'result')} made after they were revealed."


def _record(contents: Contents) -> Iterator[str]:
    details = contents.benchmark
    yield (
        f"These are the results of {contents.taken_at:%Y-%m-%d}, when the benchmark was {details.status}, "
        f"under verifier version {details.verifier.version} ({details.verifier.digest[:19]})."
    )
    if contents.release:
        yield f"The answers were released on {contents.release.released_at:%Y-%m-%d}."
