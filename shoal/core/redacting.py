"""Keeping the operator's secrets out of what is printed and logged."""

import os
import re
from urllib.parse import unquote

_LOGIN = re.compile(r"(?<=://)[^/@\s]*@")
_LINK = re.compile(r"(/(?:invitation|reset|seat)/)[^\s'\"]+")
_PASSWORDS = re.compile(r"://[^:/\s]*:(\S+)@|[?&]password=([^&]+)")
_ADDRESSES = ("DATABASE_URL", "SHOAL_BROKER_URL", "SHOAL_STORAGE_URL", "SHOAL_EMAIL_URL", "SHOAL_PACKAGE_INDEX")
_SECRETS = ["SHOAL_SECRET_KEY", "SHOAL_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "PGPASSWORD"]
_SECRETS += ["SHOAL_OIDC_SECRET", "SHOAL_ORCID_SECRET", "SHOAL_GITHUB_SECRET"]


def redacted(text: str) -> str:
    """Libraries quote addresses in their errors, and pieces of those that they cannot parse."""
    secrets = {os.environ.get(name, "") for name in _SECRETS}
    for name in _ADDRESSES:
        for password in map("".join, _PASSWORDS.findall(os.environ.get(name, ""))):
            secrets |= {password, unquote(password), *re.split(r"[/?#@]", password)}
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= 6:  # Masking a shorter one wherever it occurs would garble the text, and give it away.
            text = text.replace(secret, "***")
    return _LINK.sub(r"\1***", _LOGIN.sub("***@", text))
