import os
import subprocess
import sys

import pytest

from shoal.apps.sign_in import config

OIDC = {"SHOAL_OIDC_CLIENT_ID": "shoal", "SHOAL_OIDC_SECRET": "hush"}


@pytest.fixture
def read(monkeypatch):
    def providers_with(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return config.providers()

    return providers_with


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        (OIDC, "also needs SHOAL_OIDC_URL"),
        ({"SHOAL_GITHUB_SECRET": "hush"}, "also needs SHOAL_GITHUB_CLIENT_ID"),
        ({"SHOAL_ORCID_CLIENT_ID": "APP-1"}, "also needs SHOAL_ORCID_SECRET"),
        ({**OIDC, "SHOAL_OIDC_URL": "http://login.example.org"}, "SHOAL_OIDC_URL must start with https://, unless"),
        ({**OIDC, "SHOAL_OIDC_URL": "https://a:hush@login.example.org"}, "SHOAL_OIDC_URL must name a host"),
    ],
)
def test_a_provider_that_is_half_set_up_is_refused_by_name(read, variables, said):
    with pytest.raises(ValueError, match=said) as raised:
        read(**variables)
    assert "hush" not in str(raised.value)


def test_each_provider_is_known_by_its_own_server(read):
    assert read() == {}
    others = {f"SHOAL_{key}_{name}": "hush" for key in ("ORCID", "GITHUB") for name in ("CLIENT_ID", "SECRET")}
    discovery = "https://login.example.org/lab/.well-known/openid-configuration"
    found = read(**OIDC, **others, SHOAL_OIDC_URL=discovery, SHOAL_ORCID_SANDBOX="on")
    issuers = ["https://login.example.org/lab", "https://sandbox.orcid.org", "https://github.com"]
    assert [each.issuer for each in found.values()] == issuers
    assert config.for_allauth(found) == {"orcid": {"BASE_DOMAIN": "sandbox.orcid.org"}}


def test_allauth_is_not_imported_while_no_provider_is_set_up():
    code = "import sys, shoal.asgi, shoal.urls; print('allauth' in sys.modules)"
    environment = {**os.environ, "DJANGO_SETTINGS_MODULE": "shoal.settings"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "False\n"
