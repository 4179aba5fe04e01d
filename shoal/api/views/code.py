"""Files, history and diffs, as the code pages show them."""

from dataclasses import asdict
from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.operations import operation
from shoal.git import changes, history, trees
from shoal.http import lookups, revisions
from shoal.http.links import absolute


class EntryShape(Shape):
    path = serializers.CharField()
    kind = serializers.CharField()
    id = serializers.CharField()
    size = serializers.IntegerField(allow_null=True)
    executable = serializers.BooleanField()


class CommitSummary(Shape):
    sha = serializers.CharField()
    subject = serializers.CharField()
    author = serializers.CharField()
    date = serializers.DateTimeField()


class CommitShape(CommitSummary):
    parents = serializers.ListField(child=serializers.CharField())
    message = serializers.CharField()
    message_cut = serializers.BooleanField()


class TreeShape(EntryShape):
    """A folder has `entries`. A file or a symlink has `text`, `lossy` and `raw_url`."""

    commit = serializers.CharField()
    entries = EntryShape(many=True, required=False)
    text = serializers.CharField(required=False, allow_null=True, help_text="Null for a binary file.")
    lossy = serializers.BooleanField(required=False, help_text="Some bytes were not text, and became U+FFFD.")
    cut = serializers.BooleanField(required=False, help_text="Only the start of `entries` or `text` is given.")
    raw_url = serializers.CharField(required=False)
    url = serializers.CharField()


LineShape = shape_of(changes.Line)
FileChangeShape = shape_of(changes.FileChange)
DiffShape = shape_of(
    changes.Changes,
    "Diff",
    cut="Some files are left out. The totals still count them.",
    too_large="Nothing could be compared, so the totals say nothing.",
    url=serializers.CharField(),
)


class CommitWithDiff(CommitShape):
    diff = DiffShape()


class HistoryPage(Shape):
    results = CommitSummary(many=True)
    next = serializers.CharField(allow_null=True)


class HistoryQuery(Shape):
    page = serializers.IntegerField(min_value=1, max_value=revisions.LAST_PAGE, default=1)


class Tree(Endpoint):
    @operation("A folder or a file of `main`, `route-N` or a commit", TreeShape)
    def get(self, request: Request, slug: str, rev: str = "main", path: str = "") -> Response:
        revision = revisions.revision(lookups.benchmark(slug), rev)
        entry, repository = revision.entry(path), revision.benchmark.repository
        answer: dict[str, Any] = {"commit": revision.sha, **self.render(EntryShape, entry)}
        if entry.kind == "folder":
            listing = trees.listing(repository, entry)
            answer |= {"entries": self.render(EntryShape, listing.entries, many=True), "cut": listing.cut}
        elif entry.kind != "submodule":
            answer |= asdict(trees.content(repository, entry))
            answer["raw_url"] = absolute(request, revision.url("raw", entry.path))
        return Response({**answer, "url": absolute(request, revision.url("code", entry.path))})


class History(Endpoint):
    @operation("Commits, newest first", HistoryPage, query=HistoryQuery)
    def get(self, request: Request, slug: str, rev: str) -> Response:
        revision, page = revisions.revision(lookups.benchmark(slug), rev), self.query(HistoryQuery)["page"]
        commits, more = revision.history(page)
        # By id, so that a push between two pages neither repeats nor skips a commit.
        following = absolute(request, f"{revision.pinned.api_url('history')}?page={page + 1}") if more else None
        return Response({"results": self.render(CommitSummary, commits, many=True), "next": following})


class CommitDetail(Endpoint):
    @operation("A commit, with its diff", CommitWithDiff)
    def get(self, request: Request, slug: str, sha: str) -> Response:
        benchmark = lookups.benchmark(slug)
        commit = history.detail(benchmark.repository, revisions.commit(benchmark, sha).sha)
        diff = asdict(changes.compare(benchmark.repository, commit.base, commit.sha))
        diff["url"] = absolute(request, revisions.patch_url(benchmark, commit.base, commit.sha))
        return Response({**self.render(CommitShape, commit), "diff": diff})


urlpatterns = [
    path("code/", Tree.as_view(), name="code"),
    path("code/<str:rev>/", Tree.as_view(), name="tree"),
    path("code/<str:rev>/<path:path>", Tree.as_view(), name="tree"),
    path("history/<str:rev>/", History.as_view(), name="history"),
    path("commit/<str:sha>/", CommitDetail.as_view(), name="commit"),
]
