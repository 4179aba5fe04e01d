from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from shoal.core import limits
from shoal.core.errors import Refusal
from shoal.http import lookups
from shoal.web import errors
from shoal.web.pages import viewer
from shoal.web.text import markdown


@require_POST
def preview(request: HttpRequest, slug: str) -> HttpResponse:
    """The body's Markdown as a comment would show it. Nothing is saved."""
    if viewer(request) is None:
        raise PermissionDenied("Log in to see a preview.")
    try:
        text = limits.clean_body(request.read(4 * limits.BODY_CHARACTERS + 1).decode(errors="replace"))
    except Refusal as refusal:
        return errors.plain(refusal.status, refusal.detail)
    return HttpResponse(markdown.render(text, base=lookups.benchmark(slug).get_absolute_url()))
