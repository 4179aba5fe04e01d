"""The way to a provider and back: the authorisation code flow, bound to one browser's session."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.http import HttpRequest

from shoal.apps.sign_in.config import Provider
from shoal.apps.sign_in.services import Proof
from shoal.core.errors import Refusal
from shoal.core.limits import TITLE_CHARACTERS, one_line
from shoal.database.connections import spare_connection

logger = logging.getLogger(__name__)


class ProviderFailed(Refusal):
    status = 502
    code = "provider_failed"


@dataclass(frozen=True)
class Intent:
    """Why the person went to the provider. It waits in their session."""

    onward: str = ""
    invitation: str | None = None
    # The id of the account to link, if that is the aim.
    link_to: int | None = None


def begin(request: HttpRequest, provider: Provider, intent: Intent) -> str:
    """Return the provider's address, to which the browser is to go."""
    nonce = secrets.token_urlsafe(24)
    with _speaking_to(request, provider) as speaker:
        asked = {"nonce": nonce} if provider.key == "oidc" else {}
        redirect = speaker.redirect(request, "login", data=asdict(intent), auth_params=asked, nonce=nonce)
        address: str = redirect["Location"]
        return address


def resume(request: HttpRequest, provider: Provider) -> tuple[Intent, Proof]:
    """For the request with which the browser comes back. It works once, within ten minutes."""
    try:
        state = _speaker(request, provider).unstash_redirect_state(request, request.GET.get("state", ""))
    except PermissionDenied:
        raise Refusal("This sign-in has expired, was used, or began in another browser. Start again.") from None
    if request.GET.get("error") == "access_denied":
        raise Refusal(f"You cancelled at {provider.name}, or it turned you away.")
    with _speaking_to(request, provider) as speaker:
        if "code" not in request.GET:
            raise ValueError(f"It sent no code, and the error {request.GET.get('error', '')[:100]!r}")
        adapter, app = speaker.get_oauth2_adapter(request), speaker.app
        client = adapter.get_client(request, app)
        tokens = adapter.get_access_token_data(request, app, client, state["pkce_code_verifier"])
        user = adapter.complete_login(request, app, adapter.parse_token(tokens), response=tokens).account
        if provider.key == "oidc":
            _require_fitting_id_token(user.extra_data, provider, subject=user.uid, nonce=state["nonce"])
        if not user.uid.isprintable():
            raise ValueError("The user's id has control characters")
        name = user.extra_data.get("login") or user.extra_data.get("userinfo", {}).get("preferred_username")
        proof = Proof(provider.issuer, user.uid, one_line(str(name or ""))[:TITLE_CHARACTERS])
    return Intent(**state["data"]), proof


def _require_fitting_id_token(answers: dict[str, Any], provider: Provider, *, subject: str, nonce: str) -> None:
    """OpenID Connect Core, 3.1.3.7 and 5.3.2. allauth has checked the audience and the expiry."""
    if (claims := answers.get("id_token")) is None:
        raise ValueError("It sent no ID token")
    if claims["iss"].rstrip("/") != provider.issuer:
        raise ValueError(f"It calls itself {claims['iss']!r}, but SHOAL_OIDC_URL is {provider.issuer!r}")
    if claims.get("nonce") != nonce:
        raise ValueError("The ID token was made for another sign-in")
    if claims.get("sub") != subject:
        raise ValueError("The ID token and the user's details name different users")


def _speaker(request: HttpRequest, provider: Provider) -> Any:
    # A site with no provider never imports allauth.
    from shoal.apps.sign_in.allauth_adapter import Adapter

    return Adapter(request).get_provider(request, provider.key)


@contextmanager
def _speaking_to(request: HttpRequest, provider: Provider) -> Iterator[Any]:
    from allauth.socialaccount.providers.oauth2.client import OAuth2Error

    spare_connection()
    try:
        yield _speaker(request, provider)
    # The errors of `requests` are OSErrors. allauth meets an answer of the wrong shape with any of the last five.
    except (OAuth2Error, OSError, ValueError, LookupError, TypeError, AttributeError, ImproperlyConfigured) as error:
        logger.warning("Signing in with %s failed: %r", provider.name, error.__cause__ or error)
        detail = f"Signing in with {provider.name} failed: it did not answer, or not as it should."
        raise ProviderFailed(f"{detail} Try again, or tell an admin. The server's log has the cause.") from None
