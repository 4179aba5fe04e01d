from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, PageURL, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.operations import operation
from shoal.operations.status import QueueStatus, WorkerStatus, status

_ADMINS = "Null except for admins."


QueueShape = shape_of(QueueStatus, "Queue", queued="With jobs that wait for a quota or for their benchmark's data.")
WorkerShape = shape_of(WorkerStatus, "Worker", host=_ADMINS, process=_ADMINS, versions=_ADMINS)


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
