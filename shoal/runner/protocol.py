"""What a site and a runner say to each other, as JSON. Whatever comes from a runner is bounded here."""

from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from shoal.core import limits
from shoal.files.blobs import Blob
from shoal.runner.backends.base import Room
from shoal.runner.hardware import Hardware, Words
from shoal.runner.images import image
from shoal.runner.job_config import Label
from verifiers.benchmark.spec import Job

# Raise it with any change to these messages, or to what a job sees.
_REVISION = 4
RELEASE = f"{version('shoal')}+{_REVISION}"
RELEASE_HEADER = "Shoal-Release"

# A request for a job is held this long. Proxies commonly give up after a minute.
HOLD_SECONDS = 50
PART_BYTES = 8 * limits.MB
PROBLEM_CHARACTERS = 4000

# Each kind of token has its own prefix, so that it is known wherever else it is shown.
RUNNER_PREFIX, JOB_PREFIX = "runner_", "job_"

Count = Annotated[int, Field(ge=0, lt=2**31)]
Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Offer(Message):
    """What a machine has in all. The site works out what is free, from the jobs that it has given."""

    slots: Annotated[int, Field(gt=0, le=10_000)]
    memory_mb: Count
    cores: Count
    gpus: Count = 0
    labels: Annotated[list[Label], Field(max_length=64)] = []
    architecture: Label = image.architecture()
    # On a cluster, each job has an allocation of its own, of up to the size above.
    per_job: bool = False
    sandboxed: bool = True
    # Whether it can run a job in an image.
    images: bool = False
    hardware: Hardware = Hardware()
    versions: Annotated[dict[Words, Words], Field(max_length=50)] = {}


class Asking(Message):
    """`machine` names one run of the program, as several may share a token. `holding` are the jobs that it works on."""

    machine: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    offer: Offer
    holding: Annotated[list[int], Field(max_length=20_000)] = []
    wait: bool = True


class Welcome(Message):
    name: str
    trusted: bool
    paused: bool
    # The one that the site's jobs expect, unless they ask for another as a label.
    architecture: str


class Asset(Message):
    filename: str
    blob: Blob


class StoredImage(Message):
    """`digest` is what the site has pinned the job's image to."""

    digest: str
    archive: Blob


class ImageAnswer(Message):
    """With none of these, the site is still fetching the image, and is to be asked again."""

    image: StoredImage | None = None
    # Why the route may not have it.
    problem: str = ""
    # The site could not reach its registry.
    unavailable: bool = False


class Order(Message):
    """All that a machine needs to know of a job. It holds nothing hidden."""

    job: int
    attempt: int
    benchmark: str
    # What git archives: a tree, or a commit that has the folders `methods`. The job is that of `method`.
    tree: str
    methods: list[str] = []
    method: str = ""
    # The benchmark's [job], with the command to run.
    table: Job
    by_content: list[str]
    exploratory: bool
    seeds: list[int]
    data: dict[str, Blob]
    assets: dict[str, Asset]
    room: Room
    # Why the commit cannot be run.
    problem: str

    def blobs(self) -> dict[str, Blob]:
        """By digest, the files that the job may fetch."""
        return {blob.digest: blob for blob in (*self.data.values(), *(each.blob for each in self.assets.values()))}


class Lease(Message):
    """`token` opens this attempt at this job, for as long as it is renewed within `seconds`."""

    order: Order
    token: str
    seconds: float


@dataclass(frozen=True)
class Result:
    """How a job's own code fared. An empty `problem` is a success; a machine's failures are exceptions."""

    problem: Annotated[str, Field(max_length=PROBLEM_CHARACTERS)] = ""
    outputs: Annotated[dict[str, Blob], Field(max_length=10_000)] = field(default_factory=dict)
    log: Digest | Literal[""] = ""
    seconds: Annotated[float, Field(ge=0, lt=1e9)] | None = None
    peak_memory_mb: Count | None = None
    sandboxed: bool | None = None
    packages: Annotated[list[Words], Field(max_length=2000)] = field(default_factory=list)
    # Where the back end knows better than the offer, as on a cluster.
    hardware: Hardware | None = None


class GivingBack(Message):
    """An attempt that came to nothing, for a cause that is not the route's."""

    cause: Literal[
        "stopped", "preempted", "no_allocation", "no_time", "no_room", "no_memory", "killed", "no_image", "failed"
    ]


class Received(Message):
    """How much of a file the site has."""

    size: int
    complete: bool
