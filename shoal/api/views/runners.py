from typing import Any, get_args

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, PageURL, Shape
from shoal.api.idempotency import REPEATABLE, WITHOUT_TOKEN
from shoal.api.operations import operation
from shoal.api.views.status import QueuedJobShape
from shoal.apps.accounts.models import Account
from shoal.apps.runners import services
from shoal.flow import revoking
from shoal.http import lookups
from shoal.operations import fleet


class MachinesShape(Shape):
    count = serializers.IntegerField(help_text="How many such machines are online.")
    slots = serializers.IntegerField()
    memory_mb = serializers.IntegerField()
    cores = serializers.IntegerField()
    architecture = serializers.CharField()
    gpus = serializers.IntegerField()
    labels = serializers.ListField(child=serializers.CharField())
    per_job = serializers.BooleanField(help_text="On a cluster, the sizes are those of one job's allocation.")
    hardware = serializers.DictField()


class RunningJob(Shape):
    id = serializers.IntegerField()
    url = PageURL()


class RunnerShape(Shape):
    name = serializers.CharField(source="runner.name")
    state = serializers.ChoiceField(get_args(fleet.Condition))
    trusted = serializers.BooleanField(source="runner.is_trusted")
    benchmark = serializers.CharField(
        source="runner.benchmark.slug", allow_null=True, help_text="The only one it serves."
    )
    owner = AccountName(source="runner.owner", allow_null=True, help_text="The only person whose jobs it takes.")
    machines = serializers.SerializerMethodField()
    jobs = RunningJob(many=True)

    @extend_schema_field(MachinesShape(many=True))
    def get_machines(self, seen: fleet.Seen) -> Any:
        return MachinesShape([{"count": count, **offer.model_dump()} for offer, count in seen.machines], many=True).data


class FleetShape(Shape):
    runners = RunnerShape(many=True)
    queued = serializers.IntegerField()
    longest_queued = QueuedJobShape(many=True)


class RunnerRequest(Shape):
    name = serializers.CharField()
    trusted = serializers.BooleanField(default=False, help_text="Otherwise it is your own, and takes only your jobs.")
    benchmark = serializers.SlugField(
        default=None, allow_null=True, help_text="Needed for a maintainer's trusted runner."
    )


class NewRunner(Shape):
    name = serializers.CharField(source="runner.name")
    token = serializers.CharField(source="secret", allow_null=True, help_text="Never stored, so null in a replay.")


class Revocation(Shape):
    untrustworthy = serializers.BooleanField(
        default=False, help_text="Also withdraw its results, and run its jobs again."
    )


class Runners(Endpoint):
    @operation("The runners, and why jobs wait", FleetShape)
    def get(self, request: Request) -> Response:
        return self.answer(FleetShape, fleet.fleet(request.user if isinstance(request.user, Account) else None))

    @operation("Add a runner, with its token", {201: NewRunner}, body=RunnerRequest, once=WITHOUT_TOKEN)
    def post(self, request: Request) -> Response:
        actor, asked = self.actor, self.body(RunnerRequest)
        benchmark = lookups.benchmark(asked["benchmark"]) if asked["benchmark"] else None
        return self.answer(
            NewRunner, services.add(actor=actor, name=asked["name"], benchmark=benchmark, own=not asked["trusted"]), 201
        )


class Pause(Endpoint):
    @operation("Let a runner finish its jobs, and take no more", {204: None})
    def post(self, request: Request, name: str) -> Response:
        services.set_paused(actor=self.actor, runner=lookups.runner(name), paused=True)
        return Response(status=204)

    @operation("Let a runner take jobs again", {204: None})
    def delete(self, request: Request, name: str) -> Response:
        services.set_paused(actor=self.actor, runner=lookups.runner(name), paused=False)
        return Response(status=204)


class Revoke(Endpoint):
    @operation("Revoke a runner", {204: None}, body=Revocation, once=REPEATABLE)
    def post(self, request: Request, name: str) -> Response:
        revoking.revoke(actor=self.actor, runner=lookups.runner(name), **self.body(Revocation))
        return Response(status=204)
