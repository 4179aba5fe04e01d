"""git's smart HTTP protocol: anyone clones, a token pushes."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, cast

from django.db import DatabaseError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST

from shoal.api.authentication import token_holder
from shoal.apps.accounts.models import Account
from shoal.apps.activity import presence
from shoal.apps.benchmarks.models import Benchmark, repository_of
from shoal.apps.challenges import privacy
from shoal.apps.jobs import queue
from shoal.apps.routes.models import Route
from shoal.apps.routes.pushes import PushRefused
from shoal.core import limits
from shoal.database.connections import spare_connection
from shoal.flow import rush, team_repositories
from shoal.flow.receiving import receive
from shoal.git import packets, transfer
from shoal.git.repository import Repository
from shoal.http import lookups
from shoal.http.body_limit import was_cut
from shoal.http.links import absolute
from shoal.recovery import outages
from shoal.web.errors import ask_for_password, plain


@never_cache
@require_GET
def refs(request: HttpRequest, slug: str) -> HttpResponse:
    service = request.GET.get("service", "")
    if not (benchmark_id := _id_of(slug)):
        return _not_found()
    if service not in (transfer.UPLOAD, transfer.RECEIVE):
        return plain(403, "Only git's smart HTTP protocol is served here.")
    if account := token_holder(request):
        presence.note(account=account, benchmark_id=benchmark_id)
    elif service == transfer.RECEIVE:
        return _ask_for_token()
    if service == transfer.RECEIVE:
        outages.require_room()  # Only at this point does git show its user the reason.
    if (repository := _readable(request, slug, benchmark_id)) is None:
        return _ask_for_a_reader()
    spare_connection()
    advertisement = transfer.advertise(repository, service, protocol=_protocol(request))
    return HttpResponse(advertisement, content_type=f"application/x-{service}-advertisement")


@csrf_exempt
@never_cache
@require_POST
def fetch(request: HttpRequest, slug: str) -> HttpResponseBase:
    if not (benchmark_id := _id_of(slug)):
        return _not_found()
    if (repository := _readable(request, slug, benchmark_id)) is None:
        return _ask_for_a_reader()
    body = tempfile.TemporaryFile()  # noqa: SIM115 - it outlives the view, and upload_pack closes it.
    try:
        if not _copy_body(request, body, limits.REQUEST_BYTES):
            raise packets.ProtocolError("The request is too large for a fetch.")
    except packets.ProtocolError as error:
        body.close()
        return plain(400, str(error))
    spare_connection()
    answer = transfer.upload_pack(repository, body, protocol=_protocol(request))
    return StreamingHttpResponse(answer, content_type="application/x-git-upload-pack-result")


@csrf_exempt
@never_cache
@require_POST
def push(request: HttpRequest, slug: str) -> HttpResponse:
    if not _id_of(slug):
        return _not_found()
    if not (account := token_holder(request)):
        return _ask_for_token()
    # Unbuffered, so that git finds the file's position where it was left.
    with tempfile.TemporaryFile(buffering=0) as body:
        try:
            whole = _copy_body(request, body, limits.PUSH_BYTES)
            asked = packets.read_push(body)
        except packets.ProtocolError as error:
            return plain(400, str(error))
        if whole:
            report = _receive(request, account, lookups.benchmark(slug), asked, body)
        else:
            reason = f"A push may be at most {limits.PUSH_BYTES // limits.MB} MB; keep data and weights out of git."
            report = packets.refusal(asked, {update.ref: reason for update in asked.updates})
    return HttpResponse(report, content_type="application/x-git-receive-pack-result")


@csrf_exempt
@require_POST
def large_files(request: HttpRequest, slug: str, rest: str) -> HttpResponse:
    """git-lfs shows the message of a 422. After a 404 or 501 for locks, it goes on in silence."""
    message = "Shoal does not serve Git LFS. Commit the file itself, or add it with `shoal asset add`."
    status = 404 if rest.startswith("locks") else 422
    return JsonResponse({"message": message}, status=status, content_type="application/vnd.git-lfs+json")


def _receive(
    request: HttpRequest, account: Account, benchmark: Benchmark, asked: packets.PushRequest, body: IO[bytes]
) -> bytes:
    if not asked.updates:  # git probes like this before it sends a large push.
        return b""
    try:
        with rush.pushing():
            received = receive(actor=account, benchmark=benchmark, asked=asked, body=body)
    except PushRefused as refused:
        return packets.refusal(asked, refused.reasons)
    lines = []
    if received.delay:
        kept = "What git reports as pushed is kept. Its route and job will follow; do not push it again."
        lines = [received.delay, kept]
    with suppress(DatabaseError):  # The push is recorded, and its report matters more than the news.
        lines += [line for route in received.routes for line in _news(request, route)]
    return packets.with_messages(asked, received.report, lines)


def _news(request: HttpRequest, route: Route) -> Iterator[str]:
    name = "Main" if route.is_main else f"Route {route.number} ({route.branch})"
    yield f"{name}: {absolute(request, route.get_absolute_url())}"
    if route.head.method:
        yield f"It is an attempt at the method {route.head.method}."
    if route.head.remark:
        yield route.head.remark
    if route.issue and (holder := route.issue.holder) and holder != route.author:
        yield f"{holder.name} holds issue #{route.issue.number}, so you may be doing the same work."
    job = route.standing.job
    if job is None:
        yield "Saved, with no job."
    elif not job.is_live:
        yield f"This tree was already run, as job {job.id}."
    else:
        job.benchmark = route.benchmark
        wait = queue.waiting(job)
        yield f"Job {job.id} is {job.state}. {wait.sentence if wait else ''}".strip()


def _copy_body(request: HttpRequest, sink: IO[bytes], limit: int) -> bool:
    """Copy the body, gunzipped, to `sink` and rewind it. Return False if it goes past `limit`."""
    source = cast(IO[bytes], request)
    if request.headers.get("Content-Encoding", "").endswith("gzip"):
        source = cast(IO[bytes], gzip.GzipFile(fileobj=source, mode="rb"))
    size = 0
    try:
        while size <= limit and (chunk := source.read(1 << 20)):
            size += sink.write(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise packets.ProtocolError("The request is not valid gzip.") from None
    sink.seek(0)
    return size <= limit and not was_cut(request)


def _readable(request: HttpRequest, slug: str, benchmark_id: int) -> Repository | None:
    """None if it takes a token. git sends none until it is refused, and would then never see its own branches."""
    if (benchmark := privacy.if_private.first(benchmark_id)) is None:
        return repository_of(slug)
    return team_repositories.seen(privacy.noted(benchmark)) if token_holder(request) else None


def _ask_for_a_reader() -> HttpResponse:
    return ask_for_password("Routes are private here, so cloning too takes a valid Shoal token as the password.")


def _id_of(slug: str) -> int | None:
    try:
        return lookups.benchmark_id(slug)
    except Http404:
        return None


def _protocol(request: HttpRequest) -> str:
    return request.headers.get("Git-Protocol", "")


def _not_found() -> HttpResponse:
    return plain(404, "There is no benchmark at this address.")


def _ask_for_token() -> HttpResponse:
    return ask_for_password("Pushing takes a valid Shoal token as the password, of an account that is not suspended.")
