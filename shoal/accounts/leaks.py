"""Keeping live tokens out of what others can read. What is not public yet is refused; a token in a log is revoked."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import IO

from django.utils import timezone

from shoal.accounts.models import Token
from shoal.accounts.services import digest_of
from shoal.errors import Refusal

# git's hook gives it to grep too.
PATTERN = "shoal_[0-9a-f]{64}"
LENGTH = 70

_TOKEN = re.compile(PATTERN.encode())
_AT_ONCE = 500


class HoldsToken(Refusal):
    code = "holds_token"


def live_in(content: bytes) -> list[Token]:
    # Without its NULs, UTF-16 reads as ASCII.
    digests = iter({digest_of(found.decode()) for found in _TOKEN.findall(content.replace(b"\0", b""))})
    live = Token.objects.filter(revoked_at=None).select_related("account")
    batches = iter(lambda: list(islice(digests, _AT_ONCE)), [])
    return [token for batch in batches for token in live.filter(digest__in=batch)]


def require_none(content: bytes, where: str, advice: str = "Take it out, and send it again.") -> None:
    for token in live_in(content):
        raise HoldsToken(f"{where} holds {_named(token)}, which anyone could then use. Nothing was saved. {advice}")


def require_none_in_texts(texts: Iterable[str]) -> None:
    require_none("\n".join(texts).encode(errors="replace"), "This text")


def require_none_in_file(file: IO[bytes]) -> None:
    file.seek(0)
    tail = b""
    while chunk := file.read(1 << 20):
        require_none(tail + chunk, "This file")
        tail = chunk[-4 * LENGTH :]


def revoke_in(content: bytes) -> str:
    """Return a line for each token that this revoked."""
    tokens = live_in(content)
    if tokens:
        Token.objects.filter(id__in=[token.id for token in tokens]).update(revoked_at=timezone.now())
    return "".join(f"\nThis log shows {_named(token)}, so Shoal has revoked it.\n" for token in tokens)


def _named(token: Token) -> str:
    return f"{token.account.name}'s token that ends in {token.ending}"
