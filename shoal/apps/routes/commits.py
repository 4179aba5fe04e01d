"""What the database keeps of a commit."""

from dataclasses import dataclass, field
from typing import Any

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.routes.models import Commit
from shoal.core import limits
from shoal.git.repository import Repository
from shoal.runner import job_config
from shoal.runner.errors import BadConfig


@dataclass(frozen=True)
class Snapshot:
    sha: str
    tree: str
    subject: str
    problem: str = ""
    asked: dict[str, Any] = field(default_factory=dict)

    def save(self, benchmark: Benchmark) -> Commit:
        return benchmark.commits.get_or_create(sha=self.sha, defaults=vars(self))[0]


def snapshot(repository: Repository, sha: str) -> Snapshot:
    """This reaches git, so it stays outside transactions."""
    repository.keep(sha)
    tree, subject = repository.tree_and_subject(sha)
    subject = limits.one_line(subject)
    if problem := _size_problem(repository, tree):
        return Snapshot(sha, tree, subject, problem=problem)
    try:
        asked = job_config.parse(repository.start_of_file(tree, job_config.NAME, job_config.MAX_BYTES + 1))
    except BadConfig as error:
        return Snapshot(sha, tree, subject, problem=limits.one_line(str(error)))
    return Snapshot(sha, tree, subject, asked=asked.model_dump(exclude_defaults=True))


def stored_commit(benchmark: Benchmark, sha: str) -> Commit:
    return benchmark.commits.filter(sha=sha).first() or snapshot(benchmark.repository, sha).save(benchmark)


def _size_problem(repository: Repository, tree: str) -> str:
    size = repository.measure(tree, stop_after=limits.TREE_FILES)
    if size.files > limits.TREE_FILES:
        return f"The commit has more than {limits.TREE_FILES:,} files and folders, which is the limit."
    if size.bytes > limits.TREE_BYTES:
        return (
            f"The commit's files take {size.bytes // limits.MB:,} MB; the limit is {limits.TREE_BYTES // limits.MB} MB."
        )
    return ""
