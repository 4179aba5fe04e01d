import re
import threading
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import change
from shoal.apps.notifications import mailing
from shoal.apps.notifications.models import Subscription
from shoal.apps.notifications.services import PAGE
from shoal.apps.routes.models import Route
from shoal.apps.routes.services import record_on
from tests.support.html import form
from tests.support.mailbox import taking_mail
from tests.support.snapshots import scenario
from tests.support.users import until

ALL = {"verdicts": "on", "comments": "on", "reviews": "on"}
# Longer than a line of a header should be, once the token is added.
SITE = "http://benchmarks.perturbation-biology.example.org"


@pytest.fixture
def mailbox(site, settings):
    with taking_mail() as mailbox:
        settings.SENDS_MAIL, settings.PUBLIC_URL = True, SITE
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mailbox.port
        yield mailbox


@scenario
def route(site):
    site.checked("idea", {"b.txt": "30\n"})


def ask(user, mailbox, address=None, wishes=ALL):
    """Return the path of the link that confirms the address."""
    user.logged_in().submit(PAGE, action="save", email=address or f"{user.name}@example.org", minutes="60", **wishes)
    until(lambda: mailbox.mails)
    return re.search(rf"{PAGE}\S+", mailbox.mails.pop().text)[0]


def subscribe(user, mailbox, **options):
    assert "is confirmed" in user.submit(PAGE, **form(user.page(ask(user, mailbox, **options)), "confirm")).text


def mail(mailbox):
    """Let the server mail what is due. Return it by the name in each address."""
    mailing.mail_all(threading.Event())
    sent, mailbox.mails = mailbox.mails, []
    found = {each["To"].partition("@")[0]: each for each in sent}
    assert len(found) == len(sent)
    return found


def pass_time(**span):
    Subscription.objects.update(
        mailed_at=F("mailed_at") - timedelta(**span), held_until=F("held_until") - timedelta(**span)
    )


def comment(user, on="issues/1"):
    said = user.post(f"{on}/comments/", body="Words of a comment")
    assert said.status_code == 201, said.text
    return said.json()["id"]


def test_nothing_comes_until_the_person_asks_and_confirms_the_address(site, mailbox):
    Account.objects.filter(name="owner").update(email="owner@example.org")
    site.owner.post("issues/", title="Idea")
    comment(site.outsider)
    assert mail(mailbox) == {}
    link = ask(site.owner, mailbox)
    confirming = form(site.owner.page(link), "confirm")
    comment(site.outsider)
    assert site.outsider.logged_in().submit(PAGE, action="confirm", secret=confirming["secret"]).status_code == 400
    Subscription.objects.update(challenged_at=timezone.now() - timedelta(hours=25))
    assert "has expired" in site.owner.submit(PAGE, **confirming).text
    assert mail(mailbox) == {}

    subscribe(site.owner, mailbox)
    comment(site.outsider)
    assert mail(mailbox)["owner"]["Subject"] == "Shoal: 1 comment"
    ask(site.owner, mailbox, "other@example.org")
    comment(site.outsider)
    pass_time(hours=1)
    assert mail(mailbox) == {}


def test_each_hears_of_their_own_and_a_route_is_told_only_to_its_author_and_maintainers(site, mailbox):
    for user in (site.owner, site.admin, site.outsider):
        subscribe(user, mailbox)
    subscribe(site.maintainer(), mailbox, wishes={"reviews": "on"})
    site.checked("idea", {"b.txt": "30\n"})
    site.agent.post("routes/1/pull-request/", title="Take it\r\nBcc: thief@example.org")
    for user in (site.outsider, site.admin):
        comment(user, "routes/1/pull-request")
    sent = mail(mailbox)
    assert {name: each["Subject"] for name, each in sent.items()} == {
        "owner": "Shoal: 2 comments, 1 verdict",
        "admin": "Shoal: 1 review waiting, 1 comment",
        "maintainer": "Shoal: 1 review waiting",
    }
    score = site.visitor.route("idea")["check"]["score"]
    assert (
        f"* sums, route 1 (idea by agent): It passed with {score:.4g}.\n  {SITE}/b/sums/routes/1/" in sent["owner"].text
    )
    assert "2 comments by admin and outsider" in sent["owner"].text
    assert "(idea by agent): Take it Bcc: thief@example.org\n" in sent["admin"].text
    assert (sent["admin"].recipients, "Take" in str(sent["admin"].items())) == (["admin@example.org"], False)


def test_an_issues_comments_reach_those_who_take_part_in_it(site, mailbox):
    bystander, helper = site.person("bystander"), site.person("helper")
    for user in (site.owner, site.outsider, helper, bystander):
        subscribe(user, mailbox)
    site.agent.post("issues/", title="Größe")
    helper.post("issues/1/claim/")
    comment(site.outsider)
    comment(site.admin)
    sent = mail(mailbox)
    assert {name: each["Subject"][7] for name, each in sent.items()} == {"owner": "2", "helper": "2", "outsider": "1"}
    assert "sums, issue #1 (Größe): 1 comment by admin" in sent["outsider"].text


def test_a_thousand_verdicts_make_one_short_mail_and_the_next_waits_its_hour(site, route, mailbox):
    subscribe(site.owner, mailbox)
    first = Route.objects.get(number=1)
    same = {"benchmark": first.benchmark, "head": first.head, "author": first.author}
    routes = Route.objects.bulk_create(Route(number=2 + n, branch=f"try-{n}", **same) for n in range(100))

    @change()
    def verdicts(count):
        for n in range(count):
            verdict = "passed" if n == 903 else "failed"
            record_on(EventType.CHECK_FINISHED, routes[n % 100], "", None, check=n, verdict=verdict, score=n)
            if n == 903:
                record_on(EventType.CONFIRMATION_FINISHED, routes[3], "", None, check=n, confirmation="confirmed")

    verdicts(999)
    sent = mail(mailbox)["owner"]
    listed = re.findall(r"^\* (.*)", sent.text, re.MULTILINE)
    assert (sent["Subject"].replace(",", ""), len(listed), listed[-1]) == ("Shoal: 1000 verdicts", 16, "And 85 more.")
    assert listed[0].endswith("(try-3 by agent): It passed with 903. The sealed part confirmed it.")
    verdicts(2)
    pass_time(minutes=55)
    assert mail(mailbox) == {}
    pass_time(minutes=5)
    assert mail(mailbox)["owner"]["Subject"] == "Shoal: 2 verdicts"


def test_what_was_withdrawn_hidden_or_put_out_of_reach_meanwhile_is_not_mailed(site, route, mailbox):
    for user in (site.owner, maintainer := site.maintainer()):
        subscribe(user, mailbox)
    site.agent.post("routes/1/pull-request/", title="Take it")
    site.outsider.request(
        "DELETE", f"routes/1/pull-request/comments/{comment(site.outsider, 'routes/1/pull-request')}/"
    )
    comment(site.person("spammer"), "routes/1/pull-request")
    site.admin.logged_in().submit("/admin/", action="hide", name="spammer")
    site.agent.request("DELETE", "routes/1/pull-request/")
    assert mail(mailbox) == {}

    site.agent.post("routes/1/pull-request/", title="Take it now")
    comment(site.outsider, "routes/1/pull-request")
    site.admin.request("DELETE", f"maintainers/{maintainer.name}/")
    Account.objects.filter(name="owner").update(is_suspended=True)
    assert mail(mailbox) == {}


def test_a_mail_that_is_refused_comes_later_and_holds_up_no_other(site, mailbox):
    for user in (site.owner, site.outsider):
        subscribe(user, mailbox)
    site.owner.post("issues/", title="Idea")
    site.outsider.post("issues/1/claim/")
    comment(site.admin)
    mailbox.refused = {"owner@example.org"}
    assert list(mail(mailbox)) == ["outsider"]
    assert "could not be sent" in site.owner.page(PAGE)
    mailbox.refused = set()
    comment(site.admin)
    assert mail(mailbox) == {}
    pass_time(minutes=10)
    assert {name: each["Subject"] for name, each in mail(mailbox).items()} == {"owner": "Shoal: 2 comments"}


def test_one_click_unsubscribes_without_a_login_even_on_a_private_site(site, mailbox, settings):
    subscribe(site.owner, mailbox)
    site.owner.post("issues/", title="Idea")
    comment(site.admin)
    sent = mail(mailbox)["owner"]
    assert sent["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    link = re.search(rf"List-Unsubscribe:\s+<{SITE}(\S+)>", sent.raw.decode())[1]
    settings.REQUIRE_LOGIN = True
    assert "Unsubscribe?" in site.visitor.page(link)
    for wrong in (link[:-1], "/unsubscribe/", "/unsubscribe/?token=%00"):
        assert "Nothing to stop" in site.visitor.http.post(wrong).text
    assert Subscription.objects.exists()
    assert "Unsubscribed" in site.visitor.http.post(link, data={"List-Unsubscribe": "One-Click"}).text
    assert not Subscription.objects.exists()


def test_bad_wishes_are_refused_and_nobody_can_flood_a_mailbox_with_links(site, mailbox, settings):
    owner = site.owner.logged_in()

    def save(email="ada@example.org", minutes="60", wishes=ALL):
        return owner.submit(PAGE, action="save", email=email, minutes=minutes, **wishes)

    assert "not an email address" in save("ada@example.org\r\nBcc: thief@example.org").text
    assert "at least one thing" in save(wishes={}).text
    assert "15 or 60 or 1440" in save(minutes="1").text
    settings.SENDS_MAIL = False
    assert "SHOAL_EMAIL_URL" in save().text
    settings.SENDS_MAIL = True
    # Twice the allowance, in case the hour turns meanwhile.
    statuses = [save().status_code for _ in range(11)]
    assert (statuses[0], 429 in statuses) == (200, True)
    until(lambda: len(mailbox.mails) == statuses.count(200))
