"""The first half of publishing: getting a folder's files into storage."""

import shutil
import tempfile

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal import limits
from shoal.api.base import Endpoint, Shape
from shoal.api.operations import BYTES, operation
from shoal.benchmarks import services
from shoal.errors import TooLarge
from shoal.http.body_limit import was_cut


class Digests(Shape):
    digests = serializers.ListField(child=serializers.CharField(), max_length=limits.BENCHMARK_FILES)


class UploadShape(Shape):
    digest = serializers.CharField()
    size = serializers.IntegerField()


class MissingUploads(Endpoint):
    @operation("Which of these files you have yet to upload", Digests, body=Digests)
    def post(self, request: Request) -> Response:
        missing = services.missing_uploads(actor=self.actor, wanted=self.body(Digests)["digests"])
        return self.answer(Digests, {"digests": missing})


class UploadDetail(Endpoint):
    @operation("Upload a file under its `sha256:` digest", {201: UploadShape}, body=BYTES)
    def put(self, request: Request, digest: str) -> Response:
        if was_cut(request) and services.may_upload(self.actor):
            raise TooLarge(f"A benchmark's file may be at most {limits.BENCHMARK_FILE_BYTES // limits.GB} GB.")
        with tempfile.TemporaryFile() as file:
            shutil.copyfileobj(request._request, file)
            return self.answer(UploadShape, services.upload(actor=self.actor, digest=digest, file=file), 201)
