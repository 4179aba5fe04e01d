"""Reading an uploaded benchmark folder. Nothing here writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from shoal.apps.accounts.models import Account
from shoal.authoring.calibration import report
from shoal.core import limits
from shoal.core.errors import Refusal, TooLarge
from shoal.files import store
from verifiers.benchmark import digests, folder, spec
from verifiers.benchmark.folder import Entry
from verifiers.errors import BenchmarkError, Unreadable
from verifiers.readers.decoding import decode


class BadBenchmark(Refusal):
    code = "bad_benchmark"


@dataclass(frozen=True)
class Draft:
    spec: spec.Spec
    entries: Sequence[Entry]
    statement: str
    card: str
    has_data: bool
    calibration: report.Calibration | None = None

    @cached_property
    def digest(self) -> str:
        return digests.verifier_digest(self.spec, self.entries)

    def under(self, *folders: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.path.partition("/")[0] in folders]


def read_draft(*, actor: Account, entries: Sequence[Entry]) -> Draft:
    if len(entries) > limits.BENCHMARK_FILES:
        raise TooLarge(f"The folder has {len(entries):,} files; the limit is {limits.BENCHMARK_FILES:,}.")
    uploaded = set(actor.uploads.values_list("digest", "size"))
    for entry in entries:
        if (entry.digest, entry.size) not in uploaded:
            raise Refusal(f"{entry.path} has not been uploaded by this account.", code="not_uploaded")
    by_path = {entry.path: entry for entry in entries}
    if "benchmark.toml" not in by_path:
        raise BadBenchmark("The folder has no benchmark.toml.")
    try:
        parsed = spec.parse(_small_file(by_path["benchmark.toml"]))
        has_data = folder.check_entries(parsed, entries)
    except BenchmarkError as error:
        raise BadBenchmark(str(error)) from None
    statement, card = _text(by_path["README.md"]), _text(by_path.get("CARD.md"))
    return Draft(parsed, entries, statement, card, has_data, _calibration(by_path.get(report.FILE)))


def _calibration(entry: Entry | None) -> report.Calibration | None:
    try:
        return report.Calibration.model_validate_json(_text(entry)) if entry else None
    except ValueError:
        advice = "Run `shoal benchmark calibrate` again, or delete it."
        raise BadBenchmark(f"{report.FILE} is not a calibration that Shoal wrote. {advice}") from None


def _small_file(entry: Entry) -> bytes:
    if entry.size > limits.STATEMENT_BYTES:
        raise TooLarge(f"{entry.path} has {entry.size:,} bytes; the limit is {limits.STATEMENT_BYTES:,}.")
    return store.read(entry.digest)


def _text(entry: Entry | None) -> str:
    if entry is None:
        return ""
    try:
        return decode(_small_file(entry), entry.path, unicode_only=True)
    except Unreadable as error:
        raise BadBenchmark(str(error)) from None
