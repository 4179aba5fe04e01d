"""Correcting an issue, a pull request or a comment, and withdrawing a comment."""

from collections.abc import Callable
from typing import cast

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse

from shoal.apps.accounts.models import Account
from shoal.apps.adoptions import services as adoptions
from shoal.apps.adoptions.models import PullRequest
from shoal.apps.issues import corrections
from shoal.apps.issues import services as issues
from shoal.apps.issues.models import Comment, Issue
from shoal.apps.routes.models import Route
from shoal.core.errors import Refusal
from shoal.http import lookups
from shoal.web.forms import drafts
from shoal.web.forms.actions import Question, act, ask, fields, refuse
from shoal.web.pages import benchmark_page


@login_required
def issue(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    found = lookups.issue(slug, number)

    def save(actor: Account) -> Issue:
        issues.edit(actor=actor, issue=found, **fields(request, "title", "body", "revision"))
        return found

    return act(request, save=save) or _form(request, found, found, f"issue #{number}", issues.require_editable)


@login_required
def pull_request(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    found = lookups.pull_request(slug, number)

    def save(actor: Account) -> Route:
        adoptions.edit_pull_request(actor=actor, request=found, **fields(request, "title", "body", "revision"))
        return found.route

    what = f"the pull request of {found.route.branch}"
    return act(request, save=save) or _form(request, found, found.route, what, adoptions.require_editable)


@login_required
def issue_comment(request: HttpRequest, slug: str, number: int, comment: int) -> HttpResponse:
    found = lookups.issue_comment(slug, number, comment)

    def save(actor: Account) -> Issue:
        issues.edit_comment(actor=actor, comment=found, **fields(request, "body", "revision"))
        return found.issue

    def withdraw(actor: Account) -> Issue:
        issues.withdraw_comment(actor=actor, comment=found)
        return found.issue

    return act(request, save=save, withdraw=withdraw) or _comment_page(request, found, found.issue)


@login_required
def route_comment(request: HttpRequest, slug: str, number: int, comment: int) -> HttpResponse:
    found = lookups.route_comment(slug, number, comment)
    route = found.pull_request.route

    def save(actor: Account) -> Route:
        adoptions.edit_comment(actor=actor, comment=found, **fields(request, "body", "revision"))
        return route

    def withdraw(actor: Account) -> Route:
        adoptions.withdraw_comment(actor=actor, comment=found)
        return route

    return act(request, save=save, withdraw=withdraw) or _comment_page(request, found, route)


def _comment_page(request: HttpRequest, comment: Comment, thread: Issue | Route) -> HttpResponse:
    def before_withdrawing() -> Question:
        corrections.require_withdrawable(cast(Account, request.user), comment, thread.benchmark)
        consequence = "Its text is erased for good, and a note that it was withdrawn stays in its place."
        deed = f"Withdraw the comment of {comment.author.name}"
        return Question(deed, consequence, {}, quoted=comment.body, back=thread.get_absolute_url())

    question = ask(request, withdraw=before_withdrawing)
    return question or _form(request, comment, thread, "the comment", corrections.require_correctable)


def _form(
    request: HttpRequest,
    saved: Issue | PullRequest | Comment,
    thread: Issue | Route,
    what: str,
    require: Callable[..., None],
) -> HttpResponse:
    """After a stale edit it shows both versions, and its revision is the newer: saving again then replaces that."""
    saved.refresh_from_db()
    typed, may_save = drafts.take(request), True
    try:
        require(cast(Account, request.user), saved)
    except Refusal as refusal:
        may_save = False
        refuse(request, refusal)
    context = {
        "what": what,
        "saved": saved,
        "may_save": may_save,
        "wording": typed or saved,
        "is_stale": typed.get("revision", saved.revision) != saved.revision,
        "back": thread.get_absolute_url(),
    }
    tab = "issues" if isinstance(thread, Issue) else "routes"
    return benchmark_page(request, thread.benchmark, "issues/edit.html", context, tab=tab, json="")
