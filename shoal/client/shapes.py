"""The API's answers. They stay plain dictionaries, so a field that a newer server adds passes through."""

from typing import Any, Literal, NotRequired, TypedDict

Verdict = Literal["passed", "failed", "invalid", "error"]

Confirmation = Literal["pending", "confirmed", "not_confirmed"] | None


class JobTable(TypedDict):
    run: str
    outputs: list[str]
    app: bool
    timeout_s: int
    memory_mb: int
    ceilings: dict[str, float]


class Details(TypedDict):
    slug: str
    title: str
    status: str
    statement: str
    job: JobTable
    read_by_content: list[str]
    verifier: dict[str, Any]
    url: str


class DataFile(TypedDict):
    name: str
    digest: str
    size: int


class Asset(TypedDict):
    name: str
    filename: str
    digest: str
    size: int
    source: str
    licence: str
    added_by: str
    created_at: str
    url: str


class Issue(TypedDict):
    number: int
    title: str
    body: str
    state: Literal["open", "closed"]
    author: str
    claimed_by: str | None
    claimed_until: str | None
    revision: str
    url: str


class Comment(TypedDict):
    id: int
    author: str
    body: str
    created_at: str
    edited_at: str | None
    withdrawn_at: str | None
    withdrawn_by: str | None
    revision: str


class Waiting(TypedDict):
    reason: Literal["turn", "quota", "data", "worker"]
    place: int | None
    until: str | None
    sentence: str


class Job(TypedDict):
    id: int
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    origin: Literal["run", "exploratory", "uploaded", "rerun", "reseeded"]
    fault: str | None
    message: str
    last_line: str
    seconds: float | None
    url: str
    outputs: NotRequired[list[DataFile]]
    waiting: NotRequired[Waiting | None]


class Check(TypedDict):
    id: int
    verdict: Verdict
    score: float | None
    quantities: dict[str, float]
    problems: list[str]
    warnings: list[str]
    uploaded: bool
    url: str


class Route(TypedDict):
    confirmation: Confirmation
    confirmation_note: str
    number: int
    branch: str
    head: str
    subject: str
    method: str
    author: str | None
    issue: int | None
    state: Literal["open", "adopted", "closed"]
    stage: Literal["exploring", "computing", "verified", "adopted"]
    job: Job | None
    check: Check | None
    started_from: int | None
    conflicts: list[str]
    disqualified: str
    stands_as: int | None
    same_outputs_as: int | None
    url: str


class PullRequest(TypedDict):
    route: int
    title: str
    body: str
    state: str
    author: str
    edited_at: str | None
    withdrawn_at: str | None
    revision: str
    url: str


class Merge(TypedDict):
    route: int
    state: str
    head: str
    commit: str | None
    message: str


class Row(TypedDict):
    confirmation: Confirmation
    tries: int | None
    interval: dict[str, float] | None
    to_ceiling: float | None
    rank: int | None
    leads: bool
    disqualified: bool | None
    tied: bool | None
    kind: Literal["route", "main", "reference"]
    name: str
    score: float | None
    recomputed: bool
    same_outputs_as: int | None
    uploaded: bool
    route: int | None
    author: str | None
    owner: str | None
    attempts: int | None
    verdict: Verdict | None


class Gain(TypedDict):
    verdict: Literal["better", "tie", "worse"]
    delta: float
    low: float
    high: float


class Holdout(TypedDict):
    seed: int
    score: float
    main_score: float | None
    main_commit: str | None
    versus_main: Gain | None


class Note(TypedDict):
    id: int
    author: str
    body: str
    route: int | None
    outcome: Literal["worked", "failed"] | None
    holdout: Holdout | None
    created_at: str
    url: str


class Found(TypedDict):
    kind: str
    author: str | None
    route: int | None
    issue: int | None
    excerpt: str
    at: str
    url: str


class Step(TypedDict):
    route: int
    branch: str
    author: str | None
    commit: str
    score: float | None
    gain: float | None
    also_from: list[int]


class Credit(TypedDict):
    author: str | None
    owner: str | None
    gain: float
    steps: int


class Line(TypedDict):
    steps: list[Step]
    credit: list[Credit]
    is_cut: bool


class Round(TypedDict):
    id: int
    agent: str
    number: int
    model: str
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    seconds: float | None
    ending: str | None
    routes: list[int]
    published: bool
    url: str


class Item(TypedDict):
    sentence: str
    author: str | None
    words: str
    url: str


class Section(TypedDict):
    name: str
    title: str
    count: int
    items: list[Item]


class Digest(TypedDict):
    since: str
    headline: str
    sections: list[Section]
    cost: dict[str, Any]
    url: str


class Try(TypedDict):
    commit: str
    subject: str
    score: float


class Strength(TypedDict):
    group: str
    route: int
    branch: str
    score: float
    main_score: float | None


class Method(TypedDict):
    name: str
    tree: str
    job: int | None
    state: str | None
    check: int | None
    verdict: Verdict | None
    score: float | None
    route: int | None


class Attempt(TypedDict):
    method: str
    best_attempt: Try | None
    scores: list[float]
    versus_main: Gain | None
    conflicts: list[str]
    last_line: str
    head: str
    has_branch: bool
    children: int
    confirmation: Confirmation
    route: int
    branch: str
    author: str | None
    issue: int | None
    stage: str
    state: str
    score: float | None
    verdict: Verdict | None
    problem: str | None
    notes: str
    uploaded: bool
    same_outputs_as: int | None
    started_from: int | None


class MainSummary(TypedDict):
    head: str
    uploaded: NotRequired[bool]
    score: float | None
    verdict: Verdict | None


class FreeIssue(TypedDict):
    number: int
    title: str


class Quota(TypedDict):
    limit: int
    used: int
    frees_at: str | None


class Lead(TypedDict):
    verdict: Literal["real", "unconfirmed", "tie", "behind", "failed", "unknown", "alone"]
    leader: int
    rival: int | None
    sentence: str


class Briefing(TypedDict):
    sealing: str
    rules: list[str]
    lead: Lead | None
    main: MainSummary
    methods: list[Method]
    free_issues: list[FreeIssue]
    best: list[Attempt]
    latest: list[Attempt]
    better_before: list[Attempt]
    strengths: list[Strength]
    dead_ends: list[Note]
    notes: list[Note]
    quota: Quota | None
    share: Quota | None
    better: Literal["higher", "lower"]
    confirms_gains: bool
    adopts_by_itself: bool
    is_cut: bool
    cursor: int


class Event(TypedDict):
    id: int
    type: str
    at: str
    benchmark: str
    actor: str | None
    url: str
    summary: str
    data: dict[str, Any]


class Events(TypedDict):
    events: list[Event]
    cursor: int


class Side(TypedDict):
    route: int
    branch: str
    check: int
    uploaded: bool


class Difference(TypedDict):
    quantity: str
    group: list[str] | None
    a: float
    b: float
    delta: float
    low: float | None
    high: float | None
    verdict: Literal["better", "tie", "worse"] | None


class SideBySide(TypedDict):
    a: Side
    b: Side
    differences: list[Difference]
    caveat: str


class Agreement(TypedDict):
    check: int
    job: Job
    done: bool
    same_outputs: bool | None
    different_outputs: list[str]
    different_versions: list[str]
    same_score: bool | None
    score: float | None
    verdict: Verdict | None
