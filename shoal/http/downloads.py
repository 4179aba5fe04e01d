"""Sending a stored file, in steady memory, as something that a browser saves and never shows."""

import asyncio
import re
from collections.abc import AsyncIterator

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from shoal.files import store


def download(request: HttpRequest, *, name: str, digest: str, size: int) -> HttpResponseBase:
    """`Range: bytes=N-` resumes."""
    tag = f'"{digest}"'
    resumed = re.fullmatch(r"bytes=([0-9]{1,18})-", request.headers.get("Range", ""))
    start = int(resumed[1]) if resumed and request.headers.get("If-Range", tag) == tag else 0
    if start and start >= size:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    response = StreamingHttpResponse(_chunks(digest, start), content_type="application/octet-stream")
    response["Content-Disposition"] = content_disposition_header(True, name.rpartition("/")[2]) or "attachment"
    response["Content-Length"] = size - start
    response["Accept-Ranges"] = "bytes"
    response["ETag"] = tag
    if start:
        response.status_code = 206
        response["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
    return response


async def _chunks(digest: str, start: int) -> AsyncIterator[bytes]:
    # Under ASGI, Django would read a synchronous iterator to its end before sending any of it.
    with await asyncio.to_thread(store.open_blob, digest) as file:
        file.seek(start)
        while chunk := await asyncio.to_thread(file.read, 1 << 20):
            yield chunk
