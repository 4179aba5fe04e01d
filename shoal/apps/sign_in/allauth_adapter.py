"""django-allauth's providers, fitted to Shoal. It can be imported only where a provider is set up.

allauth speaks the protocols. Its pages are not routed and its tables are never made, so nothing here may query them.
"""

from typing import Any

from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.github.provider import GitHubProvider
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.orcid.provider import OrcidProvider
from django.conf import settings
from django.http import HttpRequest

from shoal.apps.accounts.models import Account

# No mail address is asked for, since none would be used.
_KINDS = {
    "oidc": (OpenIDConnectProvider, ["openid", "profile"]),
    "orcid": (OrcidProvider, ["/authenticate"]),
    "github": (GitHubProvider, []),
}


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def get_provider(self, request: HttpRequest, provider: str, client_id: str | None = None) -> Any:
        chosen, (kind, scope) = settings.SIGN_IN[provider], _KINDS[provider]
        app = SocialApp(
            provider=kind.id,
            provider_id=chosen.key,
            name=chosen.name,
            client_id=chosen.client_id,
            secret=chosen.secret,
            settings={"server_url": chosen.issuer, "scope": scope, "oauth_pkce_enabled": provider != "orcid"},
        )
        return kind(request, app=app)

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: dict[str, Any]) -> Account:
        """This account is never saved."""
        blank: Account = sociallogin.user
        return blank
