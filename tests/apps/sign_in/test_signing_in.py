from dataclasses import replace

import pytest
from django.apps import apps
from django.db import connection

from shoal.apps.accounts import invitations
from shoal.apps.accounts.models import Account
from shoal.apps.accounts.services import find_account
from shoal.apps.sign_in.models import Identity
from shoal.apps.workers import trust
from shoal.operations import rows
from shoal.operations.site import known_migrations
from tests.support.html import form, text
from tests.support.stand_in_provider import address_in, offered
from tests.support.users import PASSWORD

LINKS = "/settings/sign-in/"


@pytest.fixture
def provider(empty_site, settings, monkeypatch):
    with offered(settings, monkeypatch) as provider:
        yield provider


def set_out(user, key="oidc", **fields):
    return address_in(user.submit("/login/provider/", provider=key, **fields))


def come_back(user, address):
    return user.http.get(address, follow_redirects=True)


def sign_in(user, provider, subject="7", name="ada", key="oidc", **fields):
    return come_back(user, provider.approve(set_out(user, key, **fields), subject, name))


def link(user, provider, subject="7", key="oidc"):
    address = address_in(user.submit(LINKS, action="link", provider=key, old=PASSWORD))
    return come_back(user, provider.approve(address, subject, "ada"))


def logged_in_as(user):
    return user.page("/login/").partition('data-user="')[2].partition('"')[0]


@pytest.mark.parametrize("key", ["oidc", "github", "orcid"])
def test_a_newcomer_chooses_a_name_and_comes_back_to_that_account(empty_site, provider, key):
    ada = empty_site.visitor
    assert f"Continue with {key.upper()}" in ada.page("/login/")
    asked = sign_in(ada, provider, key=key)
    assert (asked.url.path, form(asked.text)["name"]) == ("/login/new/", "" if key == "orcid" else "ada")
    assert not Account.objects.filter(name="ada").exists()
    assert ada.submit("/login/new/", name="ada").url.path == "/settings/"
    assert (find_account("ada").email, "ada" in trust.strangers()) == ("", True)
    ada.submit("/logout/")
    assert sign_in(ada, provider, name="renamed", key=key, next="/runners/").url.path == "/runners/"
    assert logged_in_as(ada) == "ada"
    assert sign_in(ada, provider, key=key, next="//elsewhere.invalid/").url == f"{empty_site.url}/"


def test_a_matching_name_or_mail_address_opens_no_account(empty_site, provider):
    Account.objects.filter(name="admin").update(email="admin@example.org")
    stranger = empty_site.visitor
    for key in ("oidc", "github"):
        assert sign_in(stranger, provider, name="admin", key=key).url.path == "/login/new/"
        for name in ("admin", "ADMIN", "agent"):
            assert "is taken" in stranger.submit("/login/new/", name=name).text
    assert (logged_in_as(stranger), Identity.objects.count()) == ("", 0)
    stranger.submit("/login/new/", name="someone")
    assert (logged_in_as(stranger), find_account("someone").is_admin) == ("someone", False)
    assert logged_in_as(empty_site.admin.logged_in()) == "admin"


def test_the_same_id_at_another_issuer_is_another_person(empty_site, provider):
    link(empty_site.owner.logged_in(), provider)
    assert sign_in(empty_site.visitor, provider, key="github").url.path == "/login/new/"
    Identity.objects.update(issuer="https://earlier.example.org")
    assert sign_in(empty_site.visitor, provider).url.path == "/login/new/"
    assert "which this site no longer offers" in empty_site.owner.page(LINKS)


def test_the_rules_of_sign_up_hold(empty_site, provider, settings, monkeypatch):
    ada = empty_site.visitor
    sign_in(ada, provider)
    for policy, sandboxed, said in (
        ("closed", True, "is closed"),
        ("invitation", True, "by invitation"),
        ("open", False, "no sandbox"),
    ):
        settings.SIGNUP = policy
        monkeypatch.setattr(trust, "all_sandboxed", lambda sandboxed=sandboxed: sandboxed)
        for refused in (ada.submit("/login/new/", name="ada"), sign_in(ada, provider)):
            assert (refused.status_code, said in refused.text) == (403, True)
    assert not Account.objects.filter(name="ada").exists()


def test_an_invitation_makes_one_account_on_a_private_site(empty_site, provider, settings):
    settings.REQUIRE_LOGIN, settings.SIGNUP = True, "invitation"
    ada, bob = empty_site.visitor, empty_site._user("bob", None)
    fields = form(ada.page(invitations.invite(actor=None, note="Ada")), "oidc")
    for user, subject in ((ada, "7"), (bob, "8")):
        sign_in(user, provider, subject, invitation=fields["invitation"])
    assert ada.submit("/login/new/", name="ada").url.path == "/settings/"
    assert bob.submit("/login/new/", name="bob").status_code == 403
    assert bob.submit("/login/provider/", provider="oidc", invitation=fields["invitation"]).status_code == 403
    assert (logged_in_as(bob), "ada" in trust.strangers()) == ("", False)
    settings.SIGNUP = "closed"
    ada.submit("/logout/")
    sign_in(ada, provider)
    assert logged_in_as(ada) == "ada"


def test_agents_and_suspended_accounts_stay_out(empty_site, provider):
    Account.objects.filter(name="outsider").update(is_suspended=True)
    for name, said in (("agent", "tokens only"), ("outsider", "is suspended")):
        Identity.objects.create(account=find_account(name), issuer=provider.url, subject=name, label=name)
        refused = sign_in(empty_site.visitor, provider, subject=name)
        assert (refused.status_code, said in refused.text, logged_in_as(empty_site.visitor)) == (403, True, "")


def test_a_person_links_with_their_password_and_unlinks(empty_site, provider):
    owner, outsider, elsewhere = empty_site.owner.logged_in(), empty_site.outsider.logged_in(), empty_site.visitor
    assert "not your current password" in owner.submit(LINKS, action="link", provider="oidc", old="guess").text
    assert "You can now log in with OIDC" in link(owner, provider).text
    assert "linked to another account" in link(outsider, provider).text
    assert "linked to another user" in link(owner, provider, subject="8").text
    sign_in(elsewhere, provider)
    assert logged_in_as(elsewhere) == "owner"

    unlinking = form(owner.page(LINKS), "unlink")
    assert outsider.submit(LINKS, action="unlink", identity=unlinking["identity"]).status_code == 409
    assert "None is linked" in owner.submit(LINKS, **unlinking).text
    elsewhere.submit("/logout/")
    assert sign_in(elsewhere, provider).url.path == "/login/new/"


def test_the_last_way_in_stays_until_a_fresh_login_sets_a_password(empty_site, provider, monkeypatch):
    ada = empty_site.visitor
    sign_in(ada, provider)
    assert "You have none. Set one." in text(ada.submit("/login/new/", name="ada").text)
    assert "only way to log in" in ada.submit(LINKS, **form(ada.page(LINKS), "unlink")).text
    password = {"action": "password", "password": PASSWORD, "repeated": PASSWORD}
    with monkeypatch.context() as later:
        later.setattr("shoal.web.views.sign_in._FRESH_SECONDS", -1)
        for fields in (password, {"action": "link", "provider": "github"}):
            assert "last ten minutes" in ada.submit(LINKS, **fields).text
    assert "Your password is set" in ada.submit(LINKS, **password).text
    assert "You have a password" in ada.submit(LINKS, **password).text
    assert "None is linked" in ada.submit(LINKS, **form(ada.page(LINKS), "unlink")).text
    assert find_account("ada").check_password(PASSWORD)


def test_a_way_back_works_once_and_only_in_the_browser_that_set_out(empty_site, provider):
    owner, outsider = empty_site.owner.logged_in(), empty_site.outsider.logged_in()
    leaving = outsider.submit(LINKS, action="link", provider="oidc", old=PASSWORD)
    way_back = provider.approve(address_in(leaving), "7", "ada")
    assert "began in another browser" in come_back(owner, way_back).text
    assert "began in another browser" in come_back(outsider, way_back.replace("/oidc/", "/github/")).text
    assert not Identity.objects.exists()
    assert come_back(outsider, way_back).url.path == LINKS
    assert come_back(outsider, way_back).status_code == 400
    assert empty_site.visitor.http.post("/login/provider/", data={"provider": "oidc"}).status_code == 403
    assert empty_site.visitor.submit("/login/new/", name="ada").status_code == 400


def test_a_provider_that_fails_or_lies_lets_nobody_in_and_the_log_says_why(empty_site, provider, settings, caplog):
    link(empty_site.owner.logged_in(), provider)
    ada = empty_site.visitor
    wrong = [({"aud": "other"}, "Audience"), ({"exp": 1}, "expired"), ({"iss": "https://other.example.org"}, "issuer")]
    for provider.claims, cause in [
        *wrong,
        ({"nonce": "x"}, "another sign-in"),
        ({"sub": "8"}, "different"),
        (None, "no ID"),
    ]:
        assert sign_in(ada, provider).status_code == 502
        assert cause in caplog.records[-2].getMessage() + caplog.records[-1].getMessage()
    provider.claims = {}
    cancelled = provider.approve(set_out(ada), "7", "ada").replace("code=", "error=access_denied&was=")
    assert "You cancelled" in come_back(ada, cancelled).text
    settings.SIGN_IN = {"oidc": replace(settings.SIGN_IN["oidc"], secret="mistyped")}
    assert sign_in(ada, provider).status_code == 502
    provider.is_down = True
    assert "did not answer" in ada.submit("/login/provider/", provider="oidc").text
    assert logged_in_as(ada) == ""


def test_none_of_allauths_pages_is_served(empty_site, provider):
    for path in ("/accounts/", "/accounts/login/", "/accounts/signup/", "/accounts/3rdparty/", "/login/oidc/"):
        assert "Not found" in empty_site.visitor.page(path, 404)


def test_allauth_adds_no_migration_and_nothing_to_a_backup(provider):
    assert {app for app, _ in known_migrations()}.isdisjoint({"account", "socialaccount"})
    assert set(rows.tables(apps)) <= set(connection.introspection.table_names())


def test_a_site_that_set_nothing_up_shows_nothing_of_it(site):
    admin = site.admin.logged_in()
    pages = [
        site.visitor.page("/login/"),
        site.visitor.page("/signup/"),
        admin.page("/settings/"),
        admin.page("maintainers/"),
    ]
    for word in ("Continue with", "/sign-in/", "otifications", "ebhook"):
        assert word not in "".join(pages)
    assert "does not offer" in site.visitor.submit("/login/provider/", provider="github").text
    assert "does not offer" in site.visitor.page("/login/github/callback/", 400)
