from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from shoal.accounts.models import Account
from shoal.accounts.services import authenticate


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Account, None] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        account = authenticate(secret.strip())
        if account is None:
            raise AuthenticationFailed("This token is unknown, or was revoked.", code="bad_token")
        return account, None

    def authenticate_header(self, request: Request) -> str:
        return 'Bearer realm="Shoal"'


class Reader(BaseAuthentication):
    """A browser's login counts for reading, so that a page's JSON twin shows what the page does."""

    def authenticate(self, request: Request) -> tuple[Account, None] | None:
        account = request._request.user if request.method in SAFE_METHODS else None
        return (account, None) if isinstance(account, Account) else None
