"""A receiver of webhooks that misbehaves on request."""

import json
import threading
from contextlib import contextmanager, suppress

from shoal.apps.accounts.services import find_account
from shoal.apps.benchmarks.models import Benchmark
from tests.support.loopback import serving


class Receiver:
    def __init__(self):
        self.url, self.requests, self.taken = "", [], []
        # What to do with the next requests: a status, "hang", "trickle", "babble" or "redirect". Then it takes them.
        self.plan = []
        self.released = threading.Event()

    def answer(self, request):
        self.requests.append(request)
        step = self.plan.pop(0) if self.plan else 204
        if step == "hang":
            self.released.wait(60)
        elif step == "trickle":
            with suppress(OSError):
                request.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
                while not self.released.wait(0.05):
                    request.wfile.write(b"z")
        elif step == "babble":
            request.wfile.write(b"220 a secret banner\r\n\r\n")
        elif step == "redirect":
            request.reply(307, Location=f"{self.url}/elsewhere")
        elif step == 204:
            self.taken.append(json.loads(request.body))
            request.reply(204)
        else:
            request.reply(step, b"a secret page")


@contextmanager
def receiving(tls=None):
    receiver = Receiver()
    with serving(receiver.answer, tls) as port:
        receiver.url = f"{'https' if tls else 'http'}://127.0.0.1:{port}"
        try:
            yield receiver
        finally:
            receiver.released.set()


def idle_webhook():
    """A row with one delivery. The site allows no address, so nothing can be sent to it."""
    fields = {"url": "https://hooks.invalid/", "secret": "whsec_", "added_by": find_account("admin"), "cursor": 0}
    webhook = Benchmark.objects.get(slug="sums").webhooks.create(**fields)
    webhook.deliveries.create(event=1, type="benchmark.opened", attempt=1, outcome="failed", problem="No answer.")
    return webhook
