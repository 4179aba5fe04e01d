"""The few kinds of request, told from the address alone."""

import re
from enum import StrEnum

from shoal.http.asgi_types import Scope

_BENCHMARK = re.compile(r"/(?:b|api/v1/benchmarks)/([^/]+?)(?:\.git)?/")
_FEED = re.compile(r"(/b/[^/]+)?/activity\.(json|atom)")
_GIT = re.compile(r"/b/[^/]+\.git/(info/refs|git-upload-pack|git-receive-pack)")


class Kind(StrEnum):
    PAGE = "page"
    STATIC = "static"
    API_READ = "api_read"
    API_WRITE = "api_write"
    FEED = "feed"
    GIT_REFS = "git_refs"
    GIT_FETCH = "git_fetch"
    GIT_PUSH = "git_push"
    RUNNER = "runner"
    JOB = "job"
    MONITORING = "monitoring"


_GIT_STEPS = {"info/refs": Kind.GIT_REFS, "git-upload-pack": Kind.GIT_FETCH, "git-receive-pack": Kind.GIT_PUSH}


def kind_of(scope: Scope) -> Kind:
    path = scope["path"]
    if path.startswith("/api/"):
        return Kind.API_WRITE if writes(scope) else Kind.API_READ
    if path.startswith("/runner/"):
        return Kind.JOB if path.startswith("/runner/job/") else Kind.RUNNER
    if path.startswith("/static/"):
        return Kind.STATIC
    if path in ("/healthz", "/metrics"):
        return Kind.MONITORING
    if step := _GIT.fullmatch(path):
        return _GIT_STEPS[step[1]]
    return Kind.FEED if _FEED.fullmatch(path) else Kind.PAGE


def writes(scope: Scope) -> bool:
    return scope["method"] not in ("GET", "HEAD", "OPTIONS")


def slug_of(scope: Scope) -> str:
    """The benchmark that the address names, which need not exist."""
    return found[1] if (found := _BENCHMARK.match(scope["path"])) else ""
