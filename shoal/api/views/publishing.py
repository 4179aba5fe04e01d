"""Getting files into storage: a benchmark's, an asset, or outputs."""

import shutil
import tempfile

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.operations import BYTES, operation
from shoal.apps.benchmarks import uploads
from shoal.core import limits
from shoal.core.errors import TooLarge
from shoal.http.body_limit import was_cut


class Digests(Shape):
    digests = serializers.ListField(child=serializers.CharField(), max_length=limits.BENCHMARK_FILES)


class UploadShape(Shape):
    digest = serializers.CharField()
    size = serializers.IntegerField()


class MissingUploads(Endpoint):
    @operation("Which of these files you have yet to upload", Digests, body=Digests)
    def post(self, request: Request) -> Response:
        missing = uploads.missing_uploads(actor=self.actor, wanted=self.body(Digests)["digests"])
        return self.answer(Digests, {"digests": missing})


class Piece(Shape):
    offset = serializers.IntegerField(min_value=0)
    size = serializers.IntegerField(min_value=0, help_text="Of the whole file.")


ProgressShape = shape_of(uploads.Progress)


class UploadDetail(Endpoint):
    @operation("How much of a file the server has from you", ProgressShape, private=True)
    def get(self, request: Request, digest: str) -> Response:
        return self.answer(ProgressShape, uploads.progress(actor=self.actor, digest=digest))

    @operation("Upload the next piece of a file", ProgressShape, body=BYTES, query=Piece)
    def patch(self, request: Request, digest: str) -> Response:
        if was_cut(request):
            raise TooLarge(f"A piece may be at most {limits.REQUEST_BYTES // limits.MB} MB.")
        so_far = uploads.append(actor=self.actor, digest=digest, piece=request._request.read(), **self.query(Piece))
        return self.answer(ProgressShape, so_far)

    @operation("Upload a file under its `sha256:` digest", {201: UploadShape}, body=BYTES)
    def put(self, request: Request, digest: str) -> Response:
        if was_cut(request) and uploads.may_upload(self.actor):
            raise TooLarge(f"A benchmark's file may be at most {limits.BENCHMARK_FILE_BYTES // limits.GB} GB.")
        with tempfile.TemporaryFile() as file:
            shutil.copyfileobj(request._request, file)
            return self.answer(UploadShape, uploads.upload(actor=self.actor, digest=digest, file=file), 201)
