"""The addresses under /runner/, and the only ones that a runner's or a job's token opens."""

import os
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from pydantic import BaseModel, TypeAdapter, ValidationError

from shoal.apps.jobs import deliveries, images, logs
from shoal.apps.jobs.execution import order_of
from shoal.apps.jobs.models import Job
from shoal.apps.runners import services as runners
from shoal.apps.runners.models import Runner
from shoal.apps.trees.checkout import open_tree
from shoal.core.errors import Conflict, Refusal, TooLarge
from shoal.files.blobs import Blob
from shoal.flow import lending
from shoal.git.archive import BadTree
from shoal.http import idle_runners
from shoal.http.admission import callers
from shoal.http.body_limit import was_cut
from shoal.http.downloads import download, stream
from shoal.runner.images.image import ARCHITECTURES
from shoal.runner.protocol import JOB_PREFIX, RELEASE, RELEASE_HEADER, Asking, GivingBack, Result, Welcome

T = TypeVar("T")
View = Callable[..., HttpResponseBase]

_ASKING, _RESULT, _GIVING_BACK = TypeAdapter(Asking), TypeAdapter(Result), TypeAdapter(GivingBack)


class _BadToken(Refusal):
    status, code = 401, "bad_token"


class _Gone(Refusal):
    status, code = 410, "lease_ended"

    def __init__(self) -> None:
        super().__init__("This token opens no job: its lease has ended.")


def _token(request: HttpRequest) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _runner(request: HttpRequest) -> Runner:
    if (runner := runners.authenticate(_token(request))) is None:
        raise _BadToken(
            "This is no runner's token, or it was revoked, or whoever added the runner has lost that right."
        )
    callers.note(request, "person" if runner.owner_id else "runner", runner.owner_id or runner.id)
    return runner


def _job(request: HttpRequest) -> Job:
    if not (token := _token(request)).startswith(JOB_PREFIX):
        raise _BadToken("This takes a job's token.")
    if (job := lending.job_opened_by(token)) is None:
        raise _Gone
    callers.note(request, "job", job.id)
    return job


def _endpoint(method: str, holder_of: Callable[[HttpRequest], Any]) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @csrf_exempt
        @wraps(view)
        def answer(request: HttpRequest, **names: str) -> HttpResponseBase:
            try:
                holder = holder_of(request)
                if request.method != method:
                    return JsonResponse({"detail": f"Use {method}.", "code": "method_not_allowed"}, status=405)
                _require_same_release(request)
                if was_cut(request):
                    raise TooLarge("The request is too large.")
                return view(request, holder, **names)
            except Refusal as refusal:
                return JsonResponse({"detail": refusal.detail, "code": refusal.code}, status=refusal.status)

        return answer

    return decorate


def _require_same_release(request: HttpRequest) -> None:
    if (theirs := request.headers.get(RELEASE_HEADER, "unknown")[:40]) != RELEASE:
        raise Conflict(
            f"This runner is Shoal {theirs}, and the site is {RELEASE}. Install the site's release here.",
            code="other_release",
        )


def _body(request: HttpRequest, shape: TypeAdapter[T]) -> T:
    try:
        return shape.validate_json(request.read())
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(f"{'.'.join(map(str, first['loc']))[:200]}: {first['msg']}.") from None


def _number(request: HttpRequest, name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", figures := request.GET.get(name, "")):
        raise Refusal(f"{name} must be a whole number.")
    return int(figures)


def _json(message: BaseModel) -> HttpResponse:
    return HttpResponse(message.model_dump_json(), content_type="application/json")


@_endpoint("GET", _runner)
def welcome(request: HttpRequest, runner: Runner) -> HttpResponse:
    return _json(
        Welcome(
            name=runner.name, trusted=runner.is_trusted, paused=runner.is_paused, architecture=settings.ARCHITECTURE
        )
    )


@_endpoint("POST", _runner)
def take(request: HttpRequest, runner: Runner) -> HttpResponse:
    """An answer with no job is held until there may be one, and the machine then asks again."""
    asking = _body(request, _ASKING)
    machine = runners.report(runner=runner, name=asking.machine, offer=asking.offer)
    if lease := lending.take(machine, asking.holding):
        return _json(lease)
    if asking.wait:
        idle_runners.hold(request, machine)
    return HttpResponse(status=204)


@_endpoint("POST", _runner)
def leave(request: HttpRequest, runner: Runner) -> HttpResponse:
    lending.leave(runner, _body(request, _ASKING).machine)
    return HttpResponse(status=204)


@_endpoint("POST", _job)
def renew(request: HttpRequest, job: Job) -> HttpResponse:
    """The body is the log from `offset` on."""
    offset, content = _number(request, "offset"), request.read()
    with transaction.atomic():
        if not job.renew():
            raise _Gone
        if content:
            logs.append_at(job, offset, content)
    return HttpResponse(status=204)


@_endpoint("GET", _job)
def tree(request: HttpRequest, job: Job) -> HttpResponseBase:
    try:
        with open_tree(job.benchmark.slug, job.commit.source, should_stop=lambda: False) as file:
            # The file has no name, and lasts for as long as it is open.
            return stream(os.fdopen(os.dup(file.fileno()), "rb"))
    except BadTree as error:
        raise Refusal(str(error), code="bad_tree") from None


@_endpoint("GET", _job)
def given_file(request: HttpRequest, job: Job, digest: str) -> HttpResponseBase:
    """Of those that its order names, and its image."""
    if (blob := order_of(job).blobs().get(digest) or images.archive_of(job, digest)) is None:
        return JsonResponse({"detail": "This job has no such file.", "code": "not_found"}, status=404)
    return download(request, name="file", digest=blob.digest, size=blob.size)


@_endpoint("GET", _job)
def image(request: HttpRequest, job: Job) -> HttpResponse:
    if (architecture := request.GET.get("architecture", "")) not in ARCHITECTURES.values():
        raise Refusal(f"architecture must be {' or '.join(ARCHITECTURES.values())}.")
    return _json(images.answer(job, architecture))


@_endpoint("PUT", _job)
def deliver(request: HttpRequest, job: Job, digest: str) -> HttpResponse:
    blob = Blob(digest, _number(request, "size"))
    return _json(deliveries.append(job, blob, _number(request, "offset"), request.read()))


@_endpoint("POST", _job)
def finish(request: HttpRequest, job: Job) -> HttpResponse:
    if not lending.finish(job, _body(request, _RESULT)):
        raise _Gone
    return HttpResponse(status=204)


@_endpoint("POST", _job)
def give_back(request: HttpRequest, job: Job) -> HttpResponse:
    lending.give_back(job, _body(request, _GIVING_BACK))
    return HttpResponse(status=204)


urlpatterns = [
    path("", welcome),
    path("take/", take),
    path("leave/", leave),
    path("job/renew/", renew),
    path("job/tree/", tree),
    path("job/image/", image),
    path("job/files/<str:digest>/", given_file),
    path("job/outputs/<str:digest>/", deliver),
    path("job/finish/", finish),
    path("job/give-back/", give_back),
]
