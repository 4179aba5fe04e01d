import re
import threading
from datetime import timedelta

import pytest
from django.core import mail
from django.test import Client
from django.utils import timezone
from typer.testing import CliRunner

from shoal.api import rate_counters, rate_limits
from shoal.apps.accounts import invitations, services
from shoal.apps.accounts.models import Account, Invitation
from shoal.cli.commands import app
from tests.support.users import PASSWORD

NEW = "another long phrase"


@pytest.fixture(autouse=True)
def ada(transactional_db, monkeypatch):
    monkeypatch.setattr(rate_limits, "by_minute", rate_counters.Counter(lambda: 0))
    monkeypatch.setattr(rate_limits, "hourly", rate_counters.Counter(lambda: 0, seconds=3600))
    return services.add_person(name="ada", password=PASSWORD, email="Ada@example.org", is_admin=True)


@pytest.fixture
def outbox(settings):
    settings.SENDS_MAIL, settings.PUBLIC_URL = True, "http://shoal.example.org"

    def sent():
        for thread in threading.enumerate():
            if thread.name == "mail":
                thread.join()
        return mail.outbox

    return sent


def last_line(*arguments, status=0):
    done = CliRunner().invoke(app, ["admin", *arguments], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output.splitlines()[-1]


def sign_up(path, name):
    return Client().post(path, {"name": name, "password": NEW, "repeated": NEW}).status_code


def log_in(password, name="ada", client=None, address="192.0.2.1"):
    return (client or Client()).post("/login/", {"username": name, "password": password}, REMOTE_ADDR=address)


def reset(path, password=NEW):
    client = Client()
    form = client.get(path).get("Location", path)
    return client.post(form, {"new_password1": password, "new_password2": password}).status_code


def test_an_invitation_makes_one_account_and_a_refused_form_does_not_spend_it(settings, client):
    settings.SIGNUP = "invitation"
    assert "/signup/" not in client.get("/login/").text
    link = last_line("invite", "Bo")
    assert [sign_up("/signup/", "bo"), sign_up("/invitation/guess/", "bo")] == [403, 403]
    assert [sign_up(link, name) for name in ("ADA", "bo", "cy")] == [409, 302, 403]
    assert Invitation.objects.get().used_by == Account.objects.get(name="bo", is_admin=False)


def test_an_invitation_ends_with_time_withdrawal_its_maker_or_sign_up(settings, client, ada):
    client.force_login(ada)
    page = client.post("/admin/", {"action": "invite", "note": "Bo", "days": "3"}).text
    links = [re.search(r"/invitation/\w+/", page)[0], last_line("invite", "Cy"), last_line("invite", "Di")]
    Invitation.objects.filter(note="Cy").update(expires_at=timezone.now() - timedelta(seconds=1))
    client.post("/admin/", {"action": "withdraw", "invitation": Invitation.objects.get(note="Di").id})
    assert [Client().get(link).status_code for link in links] == [200, 403, 403]
    assert client.post("/admin/", {"action": "invite", "note": "Bo", "days": "9" * 30}).status_code == 400
    last_line("suspend", "ada")
    assert sign_up(links[0], "bo") == 403
    link = invitations.invite(actor=None, note="Ed")
    settings.SIGNUP = "closed"
    assert [sign_up(link, "bo"), sign_up("/signup/", "bo")] == [403, 403]


def test_an_admins_link_sets_a_password_once_and_ends_other_logins(client, ada):
    client.force_login(ada)
    link = last_line("reset-link", "ada")
    assert [reset(link, "password"), reset(link), reset(link, PASSWORD)] == [200, 302, 403]
    assert client.get("/settings/").status_code == 302
    assert [log_in(PASSWORD).status_code, log_in(NEW).status_code] == [200, 302]
    services.add_agent(actor=ada, name="bot")
    assert "tokens only" in last_line("reset-link", "bot", status=1)
    for junk in ("x", "OTk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5", "AA"):
        assert reset(f"/reset/{junk}/a-b/") == 403


def test_a_mailed_link_has_the_public_address_and_no_answer_shows_who_has_an_account(outbox):
    def ask(address):
        answer = Client().post("/reset/", {"email": address}, headers={"Host": "localhost"}, follow=True)
        return answer.status_code, re.sub(r'value="\w{64}"', "", answer.text)

    assert ask("nobody@example.org") == ask("ada@EXAMPLE.org")
    (message,) = outbox()
    assert message.to == ["Ada@example.org"]
    assert reset(re.search(r"ada: http://shoal.example.org(/\S+)", message.body)[1]) == 302
    for address in ("nobody@example.org", "ada@example.org"):
        assert [ask(address)[0] for _ in range(5)] == [200, 200, 200, 200, 429]
    assert [ask(address)[0] for address in ("", "a@example.org\nBcc: b@example.org", "a\0@example.org")] == [400] * 3


def test_changing_ones_address_takes_the_password(client, ada):
    client.force_login(ada)
    for password, kept in (("wrong", "Ada@example.org"), (PASSWORD, "new@example.org")):
        client.post("/settings/", {"action": "email", "email": "new@example.org", "old": password})
        assert Account.objects.get().email == kept


def test_maintainers_are_mailed_once_when_their_verifier_fails_and_no_check_waits_on_mail(outbox, monkeypatch, request):
    Account.objects.all().delete()
    site = request.getfixturevalue("site")
    Account.objects.update(email="outsider@example.org")
    Account.objects.filter(name="admin").update(email="admin@example.org")
    tried = []

    def refuse(subject, body, sender, recipients):
        tried.append((subject, recipients))
        raise OSError("No mail server")

    monkeypatch.setattr("shoal.apps.accounts.mail.send_mail", refuse)
    for branch in ("one", "two"):
        site.checked(branch, {"a.txt": "crash", "name": branch})
        assert site.agent.route(branch)["check"]["verdict"] == "error"
    outbox()
    assert tried == [("The verifier of sums failed", ["admin@example.org"])]


def test_guesses_are_limited_and_right_passwords_are_not():
    assert {log_in(PASSWORD).status_code for _ in range(12)} == {302}
    assert {log_in("wrong", name).status_code for name in ["ada", " ADA"] * 5} == {200}
    refused = log_in(PASSWORD, "\N{FULLWIDTH LATIN SMALL LETTER A}da")
    assert (refused.status_code, refused["Retry-After"]) == (429, "60")
    assert "10 wrong passwords for one name a minute" in refused.text
    assert log_in(PASSWORD, address="192.0.2.2").status_code == 302


def test_strangers_cannot_lock_out_a_browser_that_has_logged_in(client, monkeypatch, settings):
    monkeypatch.setitem(rate_limits.PER_MINUTE, "wrong passwords from new browsers", 2)
    log_in(PASSWORD, client=client)
    client.post("/logout/")
    assert [log_in("wrong", address=f"192.0.2.{n}").status_code for n in range(3)] == [200, 200, 429]
    assert log_in(PASSWORD, client=client).status_code == 302
    settings.RATE_LIMITS = False
    assert log_in(PASSWORD).status_code == 302


@pytest.mark.parametrize(
    ("kind", "method", "path"),
    [
        ("page requests", "GET", "/"),
        ("git requests", "GET", "/b/x.git/info/refs"),
        ("sign-up attempts", "POST", "/signup/"),
    ],
)
def test_pages_git_and_sign_ups_have_rates(client, monkeypatch, kind, method, path):
    monkeypatch.setitem(rate_limits.PER_HOUR if kind in rate_limits.PER_HOUR else rate_limits.PER_MINUTE, kind, 1)
    first, second = (client.generic(method, path) for _ in range(2))
    assert first.status_code != 429
    assert (second.status_code, second["Retry-After"] in ("60", "3600"), kind in second.text) == (429, True, True)
    assert client.get("/healthz").status_code == 200
