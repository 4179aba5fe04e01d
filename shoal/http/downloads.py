"""Sending a stored file, in steady memory, as something that a browser saves and never shows."""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import IO

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from shoal.database.connections import spare_connection
from shoal.files import store


def download(request: HttpRequest, *, name: str, digest: str, size: int) -> HttpResponseBase:
    """`Range: bytes=N-` resumes."""
    tag = f'"{digest}"'
    resumed = re.fullmatch(r"bytes=([0-9]{1,18})-", request.headers.get("Range", ""))
    start = int(resumed[1]) if resumed and request.headers.get("If-Range", tag) == tag else 0
    if start and start >= size:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    spare_connection()  # Storage may be slow to open the file.
    # Django would read all of a stream in answer to HEAD.
    response = (
        HttpResponse() if request.method == "HEAD" else StreamingHttpResponse(_Chunks(store.open_blob(digest), start))
    )
    response["Content-Type"] = "application/octet-stream"
    response["Content-Disposition"] = content_disposition_header(True, name.rpartition("/")[2]) or "attachment"
    response["Content-Length"] = size - start
    response["Accept-Ranges"] = "bytes"
    response["ETag"] = tag
    if start:
        response.status_code = 206
        response["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
    return response


def stream(file: IO[bytes]) -> HttpResponseBase:
    """All of a seekable file, which is closed afterwards."""
    headers = {"Content-Length": str(file.seek(0, 2))}
    return StreamingHttpResponse(_Chunks(file, 0), content_type="application/octet-stream", headers=headers)


class _Chunks:
    def __init__(self, file: IO[bytes], start: int) -> None:
        # Opened before the status is sent, so that storage which is down gives a 503 and not an empty 200.
        self._file = file
        self._file.seek(start)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        # Under ASGI, Django would read a synchronous iterator to its end before sending any of it.
        with self._file:
            while chunk := await asyncio.to_thread(self._file.read, 1 << 20):
                yield chunk

    def close(self) -> None:
        self._file.close()
