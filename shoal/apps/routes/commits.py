"""What the database keeps of a commit."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import QuerySet

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.routes.models import Commit
from shoal.core import limits
from shoal.database.prepared import Prepared
from shoal.git.repository import Repository
from shoal.methods import in_git, layout
from shoal.methods.layout import TOP, Layout
from shoal.runner import job_config
from shoal.runner.errors import BadConfig


@dataclass(frozen=True)
class Facts:
    """A row that is yet to be saved. Working one out reaches git, so that stays outside transactions."""

    sha: str
    tree: str
    subject: str
    method: str = TOP
    methods: dict[str, str] = field(default_factory=dict)
    remark: str = ""
    problem: str = ""
    asked: dict[str, Any] = field(default_factory=dict)

    def save(self, benchmark: Benchmark) -> Commit:
        Commit.objects.bulk_create([Commit(benchmark=benchmark, **vars(self))], ignore_conflicts=True)
        return stored_commit(benchmark, self.sha, self.method)


def facts_of(repository: Repository, sha: str, command: str) -> Facts:
    """As the method at its top. `command` is the benchmark's job."""
    repository.keep(sha)
    tree, subject = repository.tree_and_subject(sha)
    facts = Facts(sha, tree, limits.one_line(subject))
    if problem := _size_problem(repository, tree):
        return replace(facts, problem=problem)
    found = in_git.read(repository, tree, command)
    if len(found.layout.names) > layout.MOST:
        return replace(facts, problem=f"The commit has more than {layout.MOST} methods, which is the limit.")
    facts = replace(facts, methods=found.trees if found.layout.folders else {}, remark=found.layout.remark)
    facts = _configured(repository, facts) if found.has_config else facts
    own = found.trees.get(TOP) or _no_tree(tree, TOP)
    return replace(facts, tree=own, problem=found.layout.absence_of(TOP) or facts.problem)


def as_method(repository: Repository, top: Facts | Commit, method: str, twin: Commit | None = None) -> Facts:
    """`twin` is the row of another commit in which the method sees the same files."""
    tree = top.methods.get(method) or _no_tree(top.tree, method)
    facts = Facts(top.sha, tree, top.subject, method, top.methods, top.remark)
    if method not in top.methods:
        return replace(facts, problem=(not top.methods and top.problem) or Layout().absence_of(method))
    return replace(facts, problem=twin.problem, asked=twin.asked) if twin else _configured(repository, facts)


def stored_commit(benchmark: Benchmark, sha: str, method: str = TOP) -> Commit:
    if found := _stored.first(benchmark.id, sha, method):
        found.benchmark = benchmark
        return found
    if method == TOP:
        return facts_of(benchmark.repository, sha, benchmark.spec.job.run).save(benchmark)
    top = stored_commit(benchmark, sha)
    twin = benchmark.commits.filter(tree=top.methods.get(method), method=method).first()
    return as_method(benchmark.repository, top, method, twin).save(benchmark)


@Prepared
def _stored(benchmark: int, sha: str, method: str) -> QuerySet[Commit]:
    return Commit.objects.filter(benchmark=benchmark, sha=sha, method=method)


def stored_whole(benchmark: Benchmark, sha: str) -> Commit:
    """Its top's row, once each of its methods has one."""
    top = stored_commit(benchmark, sha)
    for method in top.layout.folders:
        stored_commit(benchmark, sha, method)
    return top


def stored_attempt(benchmark: Benchmark, sha: str, main: str) -> Commit:
    """As the method that it is an attempt at, by what it changes in the commit `main`."""
    top = stored_commit(benchmark, sha)
    if not (top.methods or top.config.method):
        return top
    method = top.layout.attempted(in_git.changes(benchmark.repository, sha, main), top.config.method)
    return stored_commit(benchmark, sha, method)


def _no_tree(tree: str, method: str) -> str:
    """For a method that is not there. What cannot run must share no job with what can."""
    return hashlib.sha1(f"{tree} {method}".encode(), usedforsecurity=False).hexdigest()


def _configured(repository: Repository, facts: Facts) -> Facts:
    path = f"{layout.folder_of(facts.method)}/{job_config.NAME}" if facts.method else job_config.NAME
    try:
        asked = job_config.parse(repository.start_of_file(facts.sha, path, job_config.MAX_BYTES + 1), facts.method)
    except BadConfig as error:
        return replace(facts, problem=limits.one_line(str(error)))
    return replace(facts, asked=asked.model_dump(exclude_defaults=True))


def _size_problem(repository: Repository, tree: str) -> str:
    size = repository.measure(tree, stop_after=limits.TREE_FILES)
    if size.files > limits.TREE_FILES:
        return f"The commit has more than {limits.TREE_FILES:,} files and folders, which is the limit."
    if size.bytes > limits.TREE_BYTES:
        return (
            f"The commit's files take {size.bytes // limits.MB:,} MB; the limit is {limits.TREE_BYTES // limits.MB} MB."
        )
    return ""
