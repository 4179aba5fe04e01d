import contextvars
import threading
from collections.abc import AsyncIterator, Iterable, Iterator

from asgiref.sync import sync_to_async
from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from shoal.core.spreadsheets import as_csv
from shoal.database.connections import spare_connection

Rows = Iterable[Iterable[object]]

# A download has given up its seat by then, and many at once must not crowd out the requests that have one.
_one_batch_at_a_time = threading.Lock()


def spreadsheet(name: str, rows: Rows) -> HttpResponse:
    return HttpResponse(as_csv(rows), headers=_headers(name))


def streamed_spreadsheet(name: str, header: Iterable[object], batches: Iterator[Rows]) -> StreamingHttpResponse:
    """Each batch is made when the reader has taken the one before."""
    # They are made after the view has returned, and work without a viewer would see every private route.
    as_the_viewer = contextvars.copy_context().run

    def following() -> str | None:
        try:
            with _one_batch_at_a_time:
                return None if (rows := next(batches, None)) is None else as_csv(rows).removeprefix("\ufeff")
        finally:
            spare_connection()

    async def chunks() -> AsyncIterator[str]:
        start = as_csv([header])
        while (text := await sync_to_async(as_the_viewer)(following)) is not None:
            yield start + text
            start = ""

    return StreamingHttpResponse(chunks(), headers=_headers(name))


def _headers(name: str) -> dict[str, str]:
    disposition = content_disposition_header(True, name) or "attachment"
    return {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": disposition}
