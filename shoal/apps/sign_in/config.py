"""The providers that the operator has set up. The settings import this, so it imports neither models nor allauth."""

import ipaddress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from shoal.core import env_vars

ALLAUTH_APPS = ["allauth", "allauth.account", "allauth.socialaccount"]
ALLAUTH_MIDDLEWARE = "allauth.account.middleware.AccountMiddleware"
GITHUB = "https://github.com"


@dataclass(frozen=True)
class Provider:
    # Its part of an address: `oidc`, `orcid` or `github`.
    key: str
    name: str
    # The server that vouches for its users. Their ids mean nothing at another.
    issuer: str
    client_id: str
    secret: str = field(repr=False)


def providers() -> dict[str, Provider]:
    """By key."""
    found = [
        Provider(
            "oidc",
            env_vars.text("SHOAL_OIDC_NAME", "single sign-on"),
            _server("SHOAL_OIDC_URL", env_vars.address("SHOAL_OIDC_URL", "https", "http")),
            env_vars.text("SHOAL_OIDC_CLIENT_ID"),
            env_vars.text("SHOAL_OIDC_SECRET"),
        ),
        Provider(
            "orcid",
            "ORCID",
            "https://sandbox.orcid.org" if env_vars.switch("SHOAL_ORCID_SANDBOX", False) else "https://orcid.org",
            env_vars.text("SHOAL_ORCID_CLIENT_ID"),
            env_vars.text("SHOAL_ORCID_SECRET"),
        ),
        Provider(
            "github",
            "GitHub",
            _server("SHOAL_GITHUB_URL", env_vars.address("SHOAL_GITHUB_URL", "https", "http")) or GITHUB,
            env_vars.text("SHOAL_GITHUB_CLIENT_ID"),
            env_vars.text("SHOAL_GITHUB_SECRET"),
        ),
    ]
    return {each.key: each for each in found if _is_set_up(each)}


def for_allauth(found: dict[str, Provider]) -> dict[str, dict[str, str]]:
    """`SOCIALACCOUNT_PROVIDERS`: where ORCID's sandbox and GitHub Enterprise are."""
    options = {}
    if orcid := found.get("orcid"):
        options["orcid"] = {"BASE_DOMAIN": urlsplit(orcid.issuer).netloc}
    if (github := found.get("github")) and github.issuer != GITHUB:
        options["github"] = {"GITHUB_URL": github.issuer}
    return options


def _is_set_up(provider: Provider) -> bool:
    needed = {"CLIENT_ID": provider.client_id, "SECRET": provider.secret}
    if provider.key == "oidc":
        needed["URL"] = provider.issuer
    missing = [f"SHOAL_{provider.key.upper()}_{name}" for name, value in needed.items() if not value]
    if 0 < len(missing) < len(needed):
        raise ValueError(f"Signing in with {provider.name} also needs {' and '.join(missing)}")
    return not missing


def _server(variable: str, url: str) -> str:
    if not url:
        return ""
    parts = urlsplit(url)
    if not parts.hostname or "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError(f"{variable} must name a host, with no login and no query, as in https://login.example.org")
    # TLS is all that proves who has answered.
    if parts.scheme == "http" and not _is_loopback(parts.hostname):
        raise ValueError(f"{variable} must start with https://, unless the provider runs on this machine")
    return url.removesuffix("/.well-known/openid-configuration").rstrip("/")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
