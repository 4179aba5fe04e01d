from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, PageURL, Shape
from shoal.api.operations import operation
from shoal.operations.status import status

_ADMINS = "Null except for admins."


class QueueShape(Shape):
    name = serializers.CharField()
    queued = serializers.IntegerField(help_text="With jobs that wait for a quota or for their benchmark's data.")
    running = serializers.IntegerField()
    oldest_queued_at = serializers.DateTimeField(allow_null=True)
    workers = serializers.IntegerField()
    slots = serializers.IntegerField()


class WorkerShape(Shape):
    queue = serializers.CharField()
    slots = serializers.IntegerField()
    busy = serializers.IntegerField()
    memory_mb = serializers.IntegerField()
    cores = serializers.IntegerField()
    started_at = serializers.DateTimeField()
    seen_at = serializers.DateTimeField()
    host = serializers.CharField(allow_null=True, help_text=_ADMINS)
    process = serializers.IntegerField(allow_null=True, help_text=_ADMINS)
    versions = serializers.DictField(child=serializers.CharField(), allow_null=True, help_text=_ADMINS)


class QueuedJobShape(Shape):
    job = serializers.IntegerField(source="job.id")
    why = serializers.CharField()
    url = PageURL(source="job.get_absolute_url")


class SiteStatusShape(Shape):
    longest_queued = QueuedJobShape(many=True)
    queues = QueueShape(many=True)
    workers = WorkerShape(many=True)


class Status(Endpoint):
    @operation("The queues and the workers", SiteStatusShape)
    def get(self, request: Request) -> Response:
        return self.answer(SiteStatusShape, status(in_full=getattr(request.user, "is_admin", False)))
