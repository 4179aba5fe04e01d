"""What a snapshot says, as snapshot.json holds it.

A field that is not named here is dropped, so whatever more the API tells a maintainer stays out.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from verifiers.benchmark.fields import safe_path
from verifiers.metrics.quantities import label

FORMAT = 1

FilePath = Annotated[str, AfterValidator(safe_path)]
Digest = Annotated[str, StringConstraints(pattern=r"^sha256:[0-9a-f]{64}$")]
GitId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]
Address = Annotated[str, StringConstraints(pattern=r"^https?://")]
Quantities = dict[str, float]


class Public(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)


class Verifier(Public):
    version: int
    digest: Digest
    kind: str
    score: str | None
    better: Literal["higher", "lower"]


class Job(Public):
    run: str
    outputs: list[str]
    timeout_s: float
    memory_mb: int
    ceilings: dict[str, float]


class Criterion(Public):
    name: str
    role: str
    rule: str


class Details(Public):
    slug: str
    title: str
    summary: str
    statement: str
    status: str
    url: Address
    simulated: bool
    credit: str
    source: str
    licence: str
    notices: list[str]
    terms: str = ""
    public_key: bool
    sealed: bool
    sealed_share: float | None
    verifier: Verifier
    job: Job
    criteria: list[Criterion]


class Interval(Public):
    low: float
    high: float
    units: int


class Row(Public):
    """A row of the leaderboard. A reference has no check and no commit."""

    kind: Literal["route", "main", "reference"]
    name: str
    method: str | None = ""
    route: int | None
    rank: int | None
    score: float | None
    interval: Interval | None
    quantities: Quantities
    rescaled: Quantities
    groups: dict[str, dict[str, Quantities]]
    leads: bool
    tied: bool | None
    control: bool
    recomputed: bool
    note: str
    author: str | None
    owner: str | None
    tries: int | None
    uploaded: bool
    same_outputs_as: int | None
    confirmation: str | None
    after_reveal: bool | None
    disqualified: bool | None
    since: datetime | None
    verdict: str | None
    check: int | None
    commit: GitId | None = None

    @property
    def category(self) -> str:
        return self.kind if self.kind != "reference" else "control" if self.control else "published"

    @property
    def title(self) -> str:
        return f"{self.name} ({self.method})" if self.method and self.method != self.name else self.name

    @property
    def marks(self) -> list[str]:
        """All that a reader must know before trusting its score."""
        marks = {
            self.category: self.kind == "reference",
            "not recomputed": not self.recomputed,
            "failed": self.verdict == "failed",
            "leads": self.leads,
            "tie": self.tied,
            (self.confirmation or "").replace("_", " "): self.confirmation,
            "uploaded, not reproduced": self.uploaded,
            f"same outputs as route {self.same_outputs_as}": self.same_outputs_as,
            "made after the reveal": self.after_reveal,
            "holds disqualified work": self.disqualified,
        }
        return [mark for mark, holds in marks.items() if holds]


class SealedRow(Public):
    kind: Literal["route", "main", "reference"]
    name: str
    method: str | None = ""
    route: int | None
    open_score: float
    sealed_score: float
    sealed_interval: Interval | None
    open_rank: int | None
    sealed_rank: int | None
    uploaded: bool
    same_outputs_as: int | None
    passed: bool | None
    after_reveal: bool

    @property
    def title(self) -> str:
        return f"{self.name} ({self.method})" if self.method and self.method != self.name else self.name

    @property
    def marks(self) -> list[str]:
        marks = {
            "control": self.kind == "reference",
            "failed": self.passed is False,
            "uploaded, not reproduced": self.uploaded,
            f"same outputs as route {self.same_outputs_as}": self.same_outputs_as,
            "made after the reveal": self.after_reveal,
        }
        return [mark for mark, holds in marks.items() if holds]


class Final(Public):
    is_final: bool
    results: list[SealedRow]
    summary: list[str]


class Audit(Public):
    state: str
    summary: str
    reason: str


class File(Public):
    """Of the benchmark folder."""

    path: FilePath
    digest: Digest
    size: int
    executable: bool = False


class Release(Public):
    version: int
    released_by: str
    released_at: datetime
    revision: int
    settings: dict[str, Any]
    files: list[File]


class JobReceipt(Public):
    id: int
    origin: str
    digest: str
    run: str
    seeds: list[int]
    data: dict[FilePath, Digest]
    assets: dict[str, str]
    image: str | None
    image_digest: str | None
    packages: list[str]
    versions: dict[str, str]
    runner: str | None
    discredited: bool
    hardware: dict[str, Any]


class VerifierReceipt(Public):
    version: int
    digest: Digest
    kind: str
    revision: int
    versions: dict[str, str]


class Receipt(Public):
    benchmark: str
    check: int
    method: str = ""
    verdict: str
    score: float | None
    checked_at: datetime
    sandboxed: bool
    commit: GitId
    tree: GitId
    job: JobReceipt
    outputs: dict[FilePath, Digest]
    verifier: VerifierReceipt


Receipts = dict[int, Receipt]


class Contents(Public):
    format: int = FORMAT
    # The release of Shoal that wrote it.
    shoal: str
    taken_at: datetime
    benchmark: Details
    maintainers: list[str]
    routes: int
    lead: str
    audit: Audit
    rows: list[Row]
    final: Final | None
    # The bundle's branches, with their commits.
    branches: dict[str, GitId]
    public_data: list[File]
    release: Release | None
    # Why the folder holds no data, outputs or key. Empty if it does.
    files_left_out: str

    @property
    def files(self) -> list[File]:
        """Those of the benchmark folder that the snapshot holds."""
        return [] if self.files_left_out else self.release.files if self.release else self.public_data

    @property
    def holds_key(self) -> bool:
        return self.release is not None and not self.files_left_out

    @property
    def title(self) -> str:
        return f"{self.benchmark.title}: results as of {self.taken_at:%Y-%m-%d}"

    @property
    def score_label(self) -> str:
        verifier = self.benchmark.verifier
        return f"{label(verifier.score)} ({verifier.better} is better)" if verifier.score else ""

    @property
    def quantities(self) -> list[str]:
        """The score first."""
        names = dict.fromkeys(name for row in self.rows for name in row.quantities)
        return sorted(names, key=lambda name: name != self.benchmark.verifier.score)

    @property
    def groups(self) -> list[tuple[str, str]]:
        return sorted({(column, name) for row in self.rows for column, names in row.groups.items() for name in names})
