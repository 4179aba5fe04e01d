"""What `shoal serve` sends by itself, at its real pace, across a crash."""

import re
import signal

from standardwebhooks import Webhook

from tests.support import sums
from tests.support.html import form
from tests.support.mailbox import taking_mail
from tests.support.receiver import receiving
from tests.support.services import free_ports
from tests.support.users import PASSWORD, until


def test_no_event_and_no_mail_is_lost_when_the_server_is_killed(shoal, tmp_path):
    shoal.url = f"http://127.0.0.1:{free_ports(1)[0]}"
    with receiving() as receiver, taking_mail() as mailbox:
        shoal.environment |= {"SHOAL_PUBLIC_URL": shoal.url, "SHOAL_WEBHOOK_URLS": receiver.url}
        shoal.environment |= {"SHOAL_EMAIL_URL": f"smtp://127.0.0.1:{mailbox.port}", "SHOAL_LEASE_SECONDS": "10"}
        admin = shoal.start().add_user("admin", "sums", "--admin")
        shoal.publish(sums.write(tmp_path / "sums", sums.FILES), admin)
        webhook = admin.post("webhooks/", url=receiver.url).json()
        ada = shoal.user("ada", None, "sums")
        ada.submit("/signup/", name="ada", password=PASSWORD, repeated=PASSWORD)
        made = ada.submit("/settings/", action="agent", name="agent")
        agent = shoal.user("agent", re.search(r"shoal_[0-9a-f]{64}", made.text)[0], "sums")
        ada.submit("/settings/notifications/", action="save", email="ada@example.org", minutes="15", verdicts="on")
        link = re.search(r"/settings/\S+", until(lambda: mailbox.mails).pop().text)[0]
        ada.submit(link, **form(ada.page(link), "confirm"))
        until(
            lambda: (
                admin.get("main/")["check"] and admin.get("webhooks/")["results"][0]["cursor"] == admin.feed()["cursor"]
            )
        )

        # Each failure is the first of its event, so that no pause is longer than 5 s.
        receiver.plan = [500, 204, "redirect", 204, "trickle", 204, "hang"]
        agent.push("idea", {"b.txt": "30\n"})
        until(lambda: not receiver.plan)
        shoal.stop(signal.SIGKILL)
        shoal.start()
        events = admin.feed(after=webhook["cursor"])["events"]
        until(lambda: len(receiver.taken) >= len(events) and mailbox.mails)
        assert receiver.taken == admin.feed(after=webhook["cursor"])["events"]
        assert Webhook(webhook["secret"]).verify(receiver.requests[-1].body, dict(receiver.requests[-1].headers))
        problems = [each["problem"] for each in admin.get(f"webhooks/{webhook['id']}/deliveries/")["results"]]
        assert [*filter(None, problems)] == [
            "No answer within 10 s.",
            "It answered 307. Redirects are not followed.",
            "It answered 500.",
        ]
        assert [each["Subject"] for each in mailbox.mails] == ["Shoal: 1 verdict"]
        assert shoal.stop() == 0
    assert "Traceback" not in "".join(shoal.printed)
