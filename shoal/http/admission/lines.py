"""Which line a request joins. Each has seats of its own, so that a crowd in one holds up none of the others."""

from django.conf import settings

from shoal.http.admission.line import Line
from shoal.http.request_kinds import Kind

# How many requests one caller may have in a line. A launcher's agents, or a feed's readers, all ask at one moment.
SHARE, SHARE_OF_PUSHES = 512, 128
# Plain git does not try again, so it may wait so many times longer.
_GIT_PATIENCE = 3


class Lines:
    def __init__(self) -> None:
        self._general, runners = _line(), _line()
        self._apart = {Kind.RUNNER: runners, Kind.JOB: runners, Kind.MONITORING: _line(), Kind.STATIC: _line()}
        self._apart[Kind.GIT_FETCH] = _line(SHARE, _GIT_PATIENCE)
        # Pushes wait for their benchmark's lock, so they have a line for each.
        self._pushes: dict[str, Line] = {}

    def of(self, kind: Kind, slug: str) -> Line:
        if kind is Kind.GIT_PUSH:
            return self._pushes.get(slug, self._general)
        return self._apart.get(kind, self._general)

    def for_pushes(self, slug: str) -> Line | None:
        return self._pushes.get(slug)

    def open_for_pushes(self, slug: str) -> None:
        """Only for a benchmark that is known to exist. Otherwise each made-up name would bring more seats."""
        if slug not in self._pushes:
            self._pushes[slug] = _line(SHARE_OF_PUSHES, _GIT_PATIENCE)


def _line(share: int = SHARE, patience: int = 1) -> Line:
    return Line(seats=settings.REQUESTS_AT_ONCE, share=share, patience=patience * settings.LINE_SECONDS)
