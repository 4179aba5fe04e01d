"""One server that answers as an OpenID provider, GitHub and ORCID do, and wrongly on request.

tests/real_machines/test_sign_in.py has a real provider.
"""

import base64
import hashlib
import json
import secrets
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

from shoal.apps.sign_in import config
from tests.support.loopback import serving

CLIENT_ID, SECRET = "shoal", "the secret that the provider gave to the site"


class StandInProvider:
    def __init__(self):
        self.url, self.grants, self.is_down = "", {}, False
        # What replaces the right claims of an ID token. None leaves the token out.
        self.claims = {}

    def approve(self, address, subject, name):
        """What a browser would be sent back to, had that user logged in at `address`."""
        assert address.startswith(self.url)
        asked, code = dict(parse_qsl(urlsplit(address).query)), secrets.token_hex(8)
        self.grants[code] = {**asked, "subject": subject, "name": name}
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def answer(self, request):
        found = None if self.is_down else self._document(request)
        request.reply(200 if found else 400, json.dumps(found).encode(), Content_Type="application/json")

    def _document(self, request):
        if request.path == "/.well-known/openid-configuration":
            ends = {f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")}
            return {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **ends}
        if request.path.endswith("token"):
            return self._tokens(dict(parse_qsl(request.body.decode())))
        if request.path.endswith("/record"):
            return {"orcid-identifier": {"path": request.path.split("/")[-2]}}
        grant = self.grants[request.headers["Authorization"].split()[1]]
        name, email = grant["name"], f"{grant['name']}@example.org"
        if request.path == "/userinfo":
            return {"sub": grant["subject"], "preferred_username": name, "email": email, "email_verified": True}
        return {"id": int(grant["subject"]), "login": name, "email": email}

    def _tokens(self, form):
        grant = self.grants.pop(form["code"], None)
        if not grant or (form["client_secret"], form["redirect_uri"]) != (SECRET, grant["redirect_uri"]):
            return None
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        if grant.get("code_challenge") not in (None, proof.decode().rstrip("=")):
            return None
        self.grants[token := secrets.token_hex(8)] = grant
        tokens = {"access_token": token, "orcid": grant["subject"]}
        if "openid" in grant.get("scope", "") and self.claims is not None:
            claims = {"iss": self.url, "aud": CLIENT_ID, "sub": grant["subject"], "exp": int(time.time()) + 60}
            tokens["id_token"] = jwt.encode({**claims, "nonce": grant["nonce"], **self.claims}, SECRET)
        return tokens


@contextmanager
def providing():
    provider = StandInProvider()
    with serving(provider.answer) as port:
        provider.url = f"http://127.0.0.1:{port}"
        yield provider


@contextmanager
def offered(settings, monkeypatch):
    """All three ways to sign in to the in-process site, at one stand-in."""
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


def address_in(leaving):
    """Where the page that leaves for a provider sends a browser."""
    assert "Refresh" in leaving.headers, leaving.text
    return leaving.headers["Refresh"].removeprefix("0; url=")
