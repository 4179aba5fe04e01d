"""What the server and a verifier's process say to each other: one request, one reply."""

from pathlib import Path
from typing import Literal

from verifiers.audit.report import Audit
from verifiers.benchmark.fields import Frozen
from verifiers.benchmark.spec import Spec
from verifiers.results.check import Controls, Scored

Action = Literal["controls", "prepare", "score", "audit"]


class Request(Frozen):
    """Paths are as the process sees them. "score" needs `outputs`, `scratch` and `controls`, and "audit" the last.

    "prepare" writes the file `prepared`, which "score" can then be given.
    """

    action: Action
    spec: Spec
    folder: Path
    outputs: Path | None = None
    scratch: Path | None = None
    prepared: Path | None = None
    result: Path
    controls: Controls | None = None
    # With more than one, each run's outputs are in a `seed_folder` of `outputs`.
    seeds: int = 1


class Reply(Frozen):
    """Holds what was asked for, or else a `problem`, which is for maintainers only."""

    controls: Controls | None = None
    scored: Scored | None = None
    audit: Audit | None = None
    # Beside an audit: why the folder is unfit to publish, if it is. For maintainers only.
    unfit: str = ""
    problem: str = ""
