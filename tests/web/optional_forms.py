"""For test_sending_twice.py: the forms of sign-in, notifications and webhooks, which a site has only once set up."""

import re

from django.core import mail

from shoal.apps.webhooks import sending
from shoal.apps.webhooks.addresses import Allowed
from shoal.apps.webhooks.models import Webhook
from tests.support.receiver import receiving
from tests.support.stand_in_provider import address_in, offered
from tests.support.users import PASSWORD, until

# One only leads to a provider, and the other is posted by mail programs. Neither keeps an answer.
STATELESS = ("/login/provider/", "/unsubscribe/")


def send_each(site, twice, settings, monkeypatch):
    di = site._user("di", None)
    with offered(settings, monkeypatch) as provider:
        di.http.get(provider.approve(address_in(di.submit("/login/provider/", provider="oidc")), "7", "di"))
        assert "Welcome, di" in twice(di, "/login/new/")
        assert "password is set" in twice(di, "/settings/sign-in/", "password", password=PASSWORD, repeated=PASSWORD)
        assert "On to GITHUB" in twice(di, "/settings/sign-in/", "link", provider="github", old=PASSWORD)
        twice(di, "/settings/sign-in/", "unlink")

    twice(di, "/settings/notifications/", "save", email="di@example.org", minutes="60")
    (asking,) = until(lambda: [each for each in mail.outbox if each.to == ["di@example.org"]])
    twice(di, re.search(r"/settings/\S+", asking.body)[0], "confirm")
    twice(di, "/settings/notifications/", "stop")

    with receiving() as receiver:
        settings.WEBHOOKS, receiver.plan = Allowed((receiver.url,)), [500]
        assert "whsec_" in twice(site.admin, "webhooks/", "add", url=receiver.url)
        site.owner.post("issues/", title="News")
        sending.send_next(number := Webhook.objects.get().id)
        for action in ("retry", "skip"):
            twice(site.admin, "webhooks/", action)
        twice(site.admin, f"webhooks/?ask=remove&webhook={number}", "remove")
