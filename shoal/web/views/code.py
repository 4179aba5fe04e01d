"""Browsing a benchmark's repository: folders, files, history and commits."""

import re
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.urls import path, re_path
from django.utils.html import format_html_join
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from shoal.apps.challenges.privacy import seen_routes
from shoal.apps.routes.models import Route
from shoal.git import changes, history, trees
from shoal.http import lookups, revisions
from shoal.http.revisions import Revision
from shoal.web.pages import benchmark_page
from shoal.web.text import diffs, markdown
from shoal.web.text.highlight import LINE_CUT, Highlighter, visible

FILE_LINES = 5000
ROUTES_OFFERED = 15

_ROW = '<tr id="L{0}"><td class="number"><a href="#L{0}" tabindex="-1">{0}</a></td><td class="text">{1}{2}</td></tr>'


@require_safe
def tree(request: HttpRequest, slug: str, rev: str = "main", path: str = "") -> HttpResponse:
    revision = revisions.revision(lookups.benchmark(slug), rev)
    entry = revision.entry(path)
    parts = entry.path.split("/")
    context = {
        **_header(revision, "code", entry.path),
        "entry": entry,
        "folders": [(part, revision.url("code", "/".join(parts[:end]))) for end, part in enumerate(parts[:-1], 1)],
        "commit": history.commits(revision.benchmark.repository, revision.sha, limit=1)[0],
        **(_folder(revision, entry) if entry.kind == "folder" else _file(revision, entry)),
    }
    template = "code/folder.html" if entry.kind == "folder" else "code/file.html"
    twin = revision.api_url("code", entry.path)
    return benchmark_page(request, revision.benchmark, template, context, tab="code", json=twin)


def _header(revision: Revision, view: str, path: str = "") -> dict[str, Any]:
    benchmark = revision.benchmark
    routes = (
        benchmark.routes.attempts()
        .filter(seen_routes(benchmark.id), state=Route.State.OPEN, is_hidden=False)
        .order_by("-pushed_at")[:ROUTES_OFFERED]
    )
    names = [("main", "main"), *((route.branch, f"route-{route.number}") for route in routes)]
    return {
        "revision": revision,
        "choices": [(label, f"{benchmark.get_absolute_url()}{view}/{name}/{quote(path)}") for label, name in names],
        "root_url": revision.url("code"),
        "history_url": revision.url("history"),
    }


def _folder(revision: Revision, folder: trees.Entry) -> dict[str, Any]:
    repository = revision.benchmark.repository
    listing = trees.listing(repository, folder)
    rows = [(each, revision.url("code", each.path) if trees.addressable(each.path) else "") for each in listing.entries]
    context: dict[str, Any] = {"rows": rows, "cut": listing.cut}
    readme = next((each for each in listing.entries if each.kind == "file" and each.name.lower() == "readme.md"), None)
    if readme and (content := trees.content(repository, readme)).text:
        here = revision.url("code", f"{folder.path}/" if folder.path else "")
        html = markdown.render(content.text, base=revision.benchmark.get_absolute_url(), folder=here)
        context |= {"readme": readme, "readme_html": html, "readme_cut": content.cut}
        context |= {"readme_url": revision.url("code", readme.path), "raw_url": revision.url("raw", readme.path)}
    return context


def _file(revision: Revision, file: trees.Entry) -> dict[str, Any]:
    if file.kind == "submodule":
        return {}
    content = trees.content(revision.benchmark.repository, file)
    lines = content.text.replace("\r\n", "\n").removesuffix("\n").split("\n") if content.text else []
    shown, width = lines[:FILE_LINES], changes.LINE_CHARACTERS
    coloured = Highlighter().lines([line[:width] for line in shown], path=file.path)
    rows = [(index + 1, html, LINE_CUT if len(shown[index]) > width else "") for index, html in enumerate(coloured)]
    return {
        "content": content,
        "target": visible(lines[0][:width]) if lines else "",
        "rows": format_html_join("\n", _ROW, rows),
        "line_count": None if content.cut else len(lines),
        "cut": content.cut or len(lines) > FILE_LINES or any(len(line) > width for line in shown),
        "raw_url": revision.url("raw", file.path),
    }


@require_safe
def raw(request: HttpRequest, slug: str, rev: str, path: str) -> StreamingHttpResponse:
    revision = revisions.revision(lookups.benchmark(slug), rev)
    file = revision.entry(path)
    if file.size is None:
        raise Http404(f"{path} is a {file.kind}. Only a file can be downloaded.")
    chunks = trees.whole_content(revision.benchmark.repository, file)
    response = _attachment(chunks, file.name, "application/octet-stream")
    response["Content-Length"] = file.size
    return response


@require_safe
def log(request: HttpRequest, slug: str, rev: str) -> HttpResponse:
    revision = revisions.revision(lookups.benchmark(slug), rev)
    asked = request.GET.get("page", "1")
    if not re.fullmatch("[1-9][0-9]{0,5}", asked):
        raise Http404("There is no such page of the history. Its pages count from 1.")
    page = int(asked)
    commits, more = revision.history(page)
    context = {**_header(revision, "history"), "commits": commits, "newer": page - 1, "older": more and page + 1}
    twin = revision.api_url("history") + (f"?page={page}" if page > 1 else "")
    return benchmark_page(request, revision.benchmark, "code/history.html", context, tab="code", json=twin)


@require_safe
def commit(request: HttpRequest, slug: str, sha: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    revision = revisions.commit(benchmark, sha)
    found = history.detail(benchmark.repository, revision.sha)
    context = {"commit": found, "diff": diffs.of_commit(benchmark, found), "root_url": revision.url("code")}
    return benchmark_page(request, benchmark, "code/commit.html", context, tab="code", json=revision.api_url("commit"))


@require_safe
def patch(request: HttpRequest, slug: str, base: str, head: str) -> StreamingHttpResponse:
    benchmark = lookups.benchmark(slug)
    base = base if base == changes.EMPTY_TREE else revisions.commit(benchmark, base).sha
    head = revisions.commit(benchmark, head).sha
    if not changes.comparable(benchmark.repository, base, head):
        raise Http404("There is no diff of these commits: they hold too many files. Clone the repository instead.")
    chunks = changes.whole_patch(benchmark.repository, base, head)
    return _attachment(chunks, f"{slug}-{base[:7]}-{head[:7]}.diff", "text/plain; charset=utf-8")


def _attachment(chunks: AsyncIterator[bytes], name: str, content_type: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, name[-200:]) or "attachment"
    return StreamingHttpResponse(chunks, content_type=content_type, headers={"Content-Disposition": disposition})


urlpatterns = [
    path("code/", tree, name="code"),
    path("code/<str:rev>/", tree, name="tree"),
    path("code/<str:rev>/<path:path>", tree, name="tree"),
    path("raw/<str:rev>/<path:path>", raw, name="raw"),
    path("history/<str:rev>/", log, name="history"),
    path("commit/<str:sha>/", commit, name="commit"),
    re_path(r"^diff/(?P<base>[0-9a-f]{7,40})\.\.(?P<head>[0-9a-f]{7,40})\.diff$", patch, name="diff"),
]
