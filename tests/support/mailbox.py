"""A real SMTP server on loopback."""

import email
import email.policy
from contextlib import contextmanager

from aiosmtpd.controller import Controller

from tests.support.services import free_ports


class Mailbox:
    def __init__(self):
        self.port, self.mails, self.refused = free_ports(1)[0], [], set()

    async def handle_DATA(self, server, session, envelope):
        if self.refused & set(envelope.rcpt_tos):
            return "451 Try again later"
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail.recipients, mail.raw, mail.text = envelope.rcpt_tos, envelope.content, mail.get_content().replace("\r", "")
        self.mails.append(mail)
        return "250 OK"


@contextmanager
def taking_mail():
    mailbox = Mailbox()
    server = Controller(mailbox, hostname="127.0.0.1", port=mailbox.port, server_hostname="localhost")
    server.start()
    try:
        yield mailbox
    finally:
        server.stop()
