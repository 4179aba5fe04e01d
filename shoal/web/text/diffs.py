"""A diff as a page shows it: coloured, with links to the files and to what is cut."""

from dataclasses import dataclass
from functools import lru_cache

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from shoal.apps.benchmarks.models import Benchmark
from shoal.git import changes, history, trees
from shoal.git.changes import Changes, FileChange
from shoal.git.repository import Repository
from shoal.http.revisions import Revision, patch_url
from shoal.web.text.highlight import LINE_CUT, Highlighter

_ROW = '<tr class="{}"><td class="number">{}</td><td class="number">{}</td><td class="text">{}{}</td></tr>'


@dataclass(frozen=True)
class FileDiff(FileChange):
    # Made here, since a template takes about a second over thousands of lines.
    rows: str = ""
    url: str = ""


@dataclass(frozen=True)
class Diff(Changes):
    url: str = ""
    unrelated: bool = False


def between(benchmark: Benchmark, base_sha: str, head_sha: str) -> Diff:
    """What `head_sha` changed since the two parted. With no history in common, how their files differ."""
    base = history.merge_base(benchmark.repository, base_sha, head_sha)
    return _diff(benchmark, base or base_sha, head_sha, unrelated=base is None)


def of_commit(benchmark: Benchmark, commit: history.CommitDetail) -> Diff:
    return _diff(benchmark, commit.base, commit.sha)


def _diff(benchmark: Benchmark, base: str, head: str, *, unrelated: bool = False) -> Diff:
    found, rows = _compared(benchmark.repository, base, head)
    files = []
    for file, html in zip(found.files, rows, strict=True):
        sha = base if file.status == "deleted" else head
        url = Revision(benchmark, sha, sha).url("code", file.path) if trees.addressable(file.path) else ""
        files.append(FileDiff(**vars(file), rows=html, url=url))
    fields = {**vars(found), "files": tuple(files)}
    return Diff(**fields, url=patch_url(benchmark, base, head), unrelated=unrelated)


@lru_cache(maxsize=32)
def _compared(repository: Repository, base: str, head: str) -> tuple[Changes, list[SafeString]]:
    found, highlighter = changes.compare(repository, base, head), Highlighter()
    return found, [_rows(file, highlighter) for file in found.files]


def _rows(file: FileChange, highlighter: Highlighter) -> SafeString:
    rows = []
    for hunk in _hunks(file):
        # Each side is coloured as the text that it is; interleaved, they would be neither.
        old = iter(highlighter.lines([line.text for line in hunk if line.old], path=file.old_path))
        new = iter(highlighter.lines([line.text for line in hunk if line.new], path=file.path))
        for line in hunk:
            before = next(old) if line.old else line.text
            text = next(new) if line.new else before
            if tag := {"added": "ins", "deleted": "del"}.get(line.kind):
                text = format_html("<{0}>{1}</{0}>", tag, text)
            rows.append((line.kind, line.old or "", line.new or "", text, LINE_CUT if line.cut else ""))
    return format_html_join("\n", _ROW, rows)


def _hunks(file: FileChange) -> list[list[changes.Line]]:
    """Apart, so that a string left open at the end of one does not colour the next."""
    hunks: list[list[changes.Line]] = []
    for line in file.lines:
        if line.kind == "hunk":
            hunks.append([])
        hunks[-1].append(line)
    return hunks
