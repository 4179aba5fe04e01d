import pytest

from shoal.apps.sign_in import config
from tests.support.stand_in_provider import CLIENT_ID, SECRET, providing


@pytest.fixture
def provider(empty_site, settings, monkeypatch):
    """All three ways to sign in, at one stand-in."""
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, config.ALLAUTH_MIDDLEWARE]
    settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, *config.ALLAUTH_APPS]
    with providing() as provider:
        issuers = {"oidc": provider.url, "github": f"{provider.url}/github", "orcid": f"{provider.url}/orcid"}
        settings.SIGN_IN = {
            key: config.Provider(key, key.upper(), url, CLIENT_ID, SECRET) for key, url in issuers.items()
        }
        for adapter, profile in (("github.views.GitHub", "user"), ("orcid.views.Orcid", "%s/record")):
            for name, path in (("authorize", "authorize"), ("access_token", "token"), ("profile", profile)):
                target = f"allauth.socialaccount.providers.{adapter}OAuth2Adapter.{name}_url"
                monkeypatch.setattr(target, f"{provider.url}/{path}")
        yield provider
