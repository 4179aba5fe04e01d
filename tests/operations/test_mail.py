"""Mail through a real SMTP server on loopback, which demands TLS and a login."""

import email
import email.policy
import re
import ssl
import subprocess
import sys
from contextlib import contextmanager

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.services import free_ports
from tests.support.users import PASSWORD, until


class Inbox:
    def __init__(self):
        self.logins, self.mails = [], []

    def log_in(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login, given.password))
        return AuthResult(success=self.logins[-1] == (b"shoal", b"p@ss/word"))

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextmanager
def mail_server(shoal, scheme, *, trusted=True):
    authority, context, inbox = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), Inbox()
    authority.issue_cert("127.0.0.1").configure_cert(context)
    (authority if trusted else trustme.CA()).cert_pem.write_to_path(shoal.folder / "trusted.pem")
    tls = {"tls_context": context, "require_starttls": True, "auth_required": True}
    tls = tls if scheme == "smtp+tls" else {"ssl_context": context, "auth_require_tls": False}
    server = Controller(inbox, hostname="127.0.0.1", port=free_ports(1)[0], authenticator=inbox.log_in, **tls)
    shoal.environment |= {
        "SHOAL_EMAIL_URL": f"{scheme}://shoal:p%40ss%2Fword@127.0.0.1:{server.port}",
        "SHOAL_PUBLIC_URL": "http://127.0.0.1",
        "SSL_CERT_FILE": str(shoal.folder / "trusted.pem"),
    }
    server.start()
    try:
        yield inbox
    finally:
        server.stop()


def test_a_reset_link_arrives_over_starttls_and_works(shoal):
    with mail_server(shoal, "smtp+tls") as inbox:
        shoal.start("serve", "--no-workers")
        fields = {"name": "ada", "email": "ada@example.org", "password": PASSWORD, "repeated": PASSWORD}
        shoal.user("ada", None, "").submit("/signup/", **fields)
        ada = shoal.user("ada", None, "")
        ada.submit("/reset/", email="ada@example.org")
        (mail,) = until(lambda: inbox.mails)
    assert mail["To"] == "ada@example.org"
    form = ada.http.get(re.search(r"/reset/\S+", mail.get_content())[0], follow_redirects=True).url.path
    assert ada.submit(form, new_password1="quite another one", new_password2="quite another one").url.path == "/login/"
    assert ada.submit("/login/", username="ada", password="quite another one").url.path == "/"


@pytest.mark.parametrize(("scheme", "trusted"), [("smtp+ssl", True), ("smtp+tls", False)])
def test_the_login_goes_only_to_a_server_with_a_trusted_certificate(shoal, scheme, trusted):
    with mail_server(shoal, scheme, trusted=trusted) as inbox:
        command = [sys.executable, "manage.py", "sendtestemail", "ada@example.org"]
        done = subprocess.run(command, env=shoal.environment, capture_output=True, text=True)
    assert (len(inbox.logins), len(inbox.mails)) == (trusted, trusted)
    assert ("CERTIFICATE_VERIFY_FAILED" in done.stderr) != trusted
