from collections.abc import Iterable

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from shoal.core.spreadsheets import as_csv


def spreadsheet(name: str, rows: Iterable[Iterable[object]]) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name) or "attachment"}
    return HttpResponse(as_csv(rows), content_type="text/csv; charset=utf-8", headers=headers)
