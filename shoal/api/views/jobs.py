from typing import Any

from django.http import HttpResponse, HttpResponseBase
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, PageURL, Shape
from shoal.api.idempotency import ATOMIC
from shoal.api.operations import DOWNLOAD, TEXT, operation, page_of
from shoal.apps.jobs import queue
from shoal.apps.jobs.logs import read_log
from shoal.apps.jobs.models import Job, Origin
from shoal.flow.running import try_job_again
from shoal.http import lookups
from shoal.http.downloads import download
from shoal.recovery.leases import State


class JobSummary(Shape):
    id = serializers.IntegerField()
    state = serializers.ChoiceField(State.values)
    origin = serializers.ChoiceField(Origin.values)
    fault = serializers.SerializerMethodField()
    message = serializers.CharField()
    last_line = serializers.CharField(allow_blank=True, help_text="What its log ended with, if it failed.")
    seconds = serializers.FloatField(allow_null=True)
    peak_memory_mb = serializers.IntegerField(allow_null=True)
    queued_at = serializers.DateTimeField()
    started_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)
    url = PageURL()

    def get_fault(self, job: Job) -> str | None:
        return job.fault or None


class OutputShape(Shape):
    name = serializers.CharField()
    digest = serializers.CharField()
    size = serializers.IntegerField()


class JobShape(JobSummary):
    branch = serializers.CharField(source="route.title")
    commit = serializers.CharField(source="commit.sha")
    method = serializers.CharField(source="commit.method", allow_blank=True)
    tree = serializers.CharField()
    sandboxed = serializers.BooleanField(allow_null=True)
    command = serializers.CharField(allow_blank=True, help_text="Of an exploratory job.")
    image = serializers.CharField(allow_blank=True)
    image_digest = serializers.CharField(allow_blank=True)
    packages = serializers.ListField(child=serializers.CharField())
    outputs = OutputShape(many=True)
    runner = serializers.CharField(source="runner.name", allow_null=True, help_text="Of its latest attempt.")
    discredited = serializers.BooleanField(help_text="Its runner was revoked as untrustworthy, so it counts nowhere.")


class WaitingShape(Shape):
    reason = serializers.ChoiceField(["turn", "quota", "data", "worker"])
    place = serializers.IntegerField(allow_null=True)
    until = serializers.DateTimeField(allow_null=True)
    sentence = serializers.CharField()


class JobDetailShape(JobShape):
    waiting = serializers.SerializerMethodField()

    @extend_schema_field(WaitingShape(allow_null=True))
    def get_waiting(self, job: Job) -> dict[str, Any] | None:
        waiting = queue.waiting(job)
        return WaitingShape(waiting).data if waiting else None


class JobQuery(Shape):
    route = serializers.IntegerField(source="links__route__number", min_value=0, max_value=2**31, required=False)
    state = serializers.ChoiceField(State.values, required=False)


class Jobs(Endpoint):
    @operation("Jobs, newest first", page_of(JobShape), query=JobQuery)
    def get(self, request: Request, slug: str) -> Response:
        jobs = lookups.jobs(lookups.benchmark(slug)).filter(**self.query(JobQuery)).distinct()
        return self.page(JobShape, jobs.select_related("route", "commit").prefetch_related("outputs"), "-id")


class JobDetail(Endpoint):
    @operation("A job", JobDetailShape)
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(JobDetailShape, lookups.job(slug, number))


class Log(Endpoint):
    @operation("A job's log so far", {200: TEXT})
    def get(self, request: Request, slug: str, number: int) -> HttpResponse:
        return HttpResponse(read_log(lookups.job_with_data(slug, number)), content_type="text/plain; charset=utf-8")


class OutputDownload(Endpoint):
    @operation("Download a job's output", DOWNLOAD)
    def get(self, request: Request, slug: str, number: int, name: str) -> HttpResponseBase:
        output = lookups.one(
            lookups.job_with_data(slug, number).outputs.filter(name=name), f"such output of job {number}"
        )
        return download(request, name=output.name, digest=output.digest, size=output.size)


class Retry(Endpoint):
    @operation("Run a job again", {202: JobShape}, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(JobShape, try_job_again(actor=self.actor, job=lookups.job(slug, number)), 202)
