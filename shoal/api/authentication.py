import base64

from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from shoal.apps.accounts.models import Account
from shoal.apps.accounts.services import authenticate
from shoal.http.admission import callers
from shoal.runner.protocol import JOB_PREFIX, RUNNER_PREFIX

_HOLDER = "shoal.token_holder"


def token_holder(request: HttpRequest) -> Account | None:
    """Whose token the request bears, as a bearer token or in a Basic login. It is looked up once."""
    if _HOLDER not in request.META:
        secret = _secret(request.headers.get("Authorization", ""))
        request.META[_HOLDER] = account = authenticate(secret) if secret else None
        if account:
            callers.note(request, "person", account.person_id)
    holder: Account | None = request.META[_HOLDER]
    return holder


def is_a_machines(request: HttpRequest) -> bool:
    """Whether it bears a runner's token or a job's."""
    return _secret(request.headers.get("Authorization", "")).startswith((RUNNER_PREFIX, JOB_PREFIX))


def _secret(header: str) -> str:
    scheme, _, credentials = header.partition(" ")
    if scheme.lower() == "basic":
        try:
            name, _, password = base64.b64decode(credentials).decode().partition(":")
        except ValueError:
            return ""
        credentials = password or name
    return credentials.strip()


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Account, None] | None:
        # Never Basic: a browser that has been given such a login sends it with other sites' forms too.
        if request.headers.get("Authorization", "").partition(" ")[0].lower() != "bearer":
            return None
        account = token_holder(request._request)
        if account is None:
            raise AuthenticationFailed(
                "This token is unknown or was revoked, or its account is suspended.", code="bad_token"
            )
        return account, None

    def authenticate_header(self, request: Request) -> str:
        return 'Bearer realm="Shoal"'


class Reader(BaseAuthentication):
    """A browser's login counts for reading, so that a page's JSON twin shows what the page does."""

    def authenticate(self, request: Request) -> tuple[Account, None] | None:
        account = request._request.user if request.method in SAFE_METHODS else None
        return (account, None) if isinstance(account, Account) else None
