"""A form posts to its own page and names an `action`."""

from collections.abc import Callable
from dataclasses import dataclass

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from shoal.apps.accounts import leaks
from shoal.apps.accounts.models import Account
from shoal.core.errors import Conflict, NotAllowed, Refusal, TooManyRequests
from shoal.web.forms import drafts
from shoal.web.forms.once import outcome
from shoal.web.pages import page, viewer

Action = Callable[[Account], object]

_USED = "shoal.used"


class Shown(dict[str, str]):
    """An action's result that is secret. The page is drawn at once with it as `shown`, and no address leads to it."""


@dataclass(frozen=True)
class Question:
    """Asked on a page of its own, where no row can move under the pointer."""

    # It names whom or what it acts on, and is also the button's label.
    deed: str
    consequence: str
    fields: dict[str, object]
    quoted: str = ""
    # Where declining leads, if not to the page that asks.
    back: str = ""


def act(request: HttpRequest, **actions: Action) -> HttpResponse | None:
    """Carry out the action that a form names, and go to the row that it returns, or back to this page.

    None means that the page is to be drawn: nothing was posted, there is a secret to show, or it was refused and the
    form keeps what was typed.
    """
    if request.method != "POST":
        return None
    account, done = viewer(request), outcome(request)
    if account is None:
        return redirect_to_login(request.get_full_path())
    if done.shown:
        return None
    try:
        action = actions.get(request.POST.get("action", ""))
        if action is None:
            raise Refusal("This page has no such action.")
        if done.in_doubt:
            raise Conflict("This form was sent before. See whether it took effect, and if not, send it again.")
        leaks.require_none_in_texts(request.POST.get(name, "") for name in request.POST)
        result = action(account)
    except Refusal as refusal:
        refuse(request, refusal)
        return None
    done.made = result is not None
    if isinstance(result, Shown):
        done.shown = dict(result)
        return None
    used = {"action", *request.META.get(_USED, ())}
    done.draft = {name: text for name, text in drafts.posted(request).items() if name not in used}
    drafts.keep(request, done.draft, request.path)
    if result is None:
        return HttpResponseRedirect(request.get_full_path())
    return HttpResponseRedirect(getattr(result, "get_absolute_url", lambda: request.path)())


def ask(request: HttpRequest, **questions: Callable[[], Question]) -> HttpResponse | None:
    """The page that asks before an action, if the address has `?ask=` and that action's name."""
    action = request.GET.get("ask", "")
    if request.method != "GET" or action not in questions:
        return None
    try:
        question = questions[action]()
    except Refusal as refusal:
        refuse(request, refusal)
        return None
    rest = request.GET.copy()
    for name in ("ask", *question.fields):
        rest.pop(name, None)
    address = request.path + (f"?{query}" if (query := rest.urlencode()) else "")
    return page(request, "question.html", {"question": question, "action": action, "address": address})


def would_work(request: HttpRequest, require: Callable[..., object], *about: object) -> bool:
    """Whether to offer a button. `require` is the very check that its action makes, so the two cannot disagree."""
    if (account := viewer(request)) is None:
        return False
    try:
        require(account, *about)
    except Refusal:
        return False
    return True


def refuse(request: HttpRequest, refusal: Refusal) -> None:
    """Show the refusal on the page that is about to be drawn. One who lacks the right gets an error page instead."""
    if isinstance(refusal, NotAllowed):
        raise PermissionDenied(refusal.detail) from None
    messages.error(request, refusal.detail)
    request.META["shoal.refused"] = refusal.status
    if isinstance(refusal, TooManyRequests):
        request.META["shoal.retry_after"] = refusal.seconds


def field(request: HttpRequest, name: str) -> str:
    """Call it inside the action. Text that the action does not read is still in its field on the next page."""
    request.META.setdefault(_USED, set()).add(name)
    return request.POST.get(name, "")


def fields(request: HttpRequest, *names: str) -> dict[str, str]:
    return {name: field(request, name) for name in names}


def whole(request: HttpRequest, name: str) -> int:
    """From the form, or a question's address. 0 for anything but a whole number that a database can hold."""
    typed = (field(request, name) if request.method == "POST" else request.GET.get(name, "")).strip()
    return int(typed) if typed.isdecimal() and len(typed) < 19 else 0
