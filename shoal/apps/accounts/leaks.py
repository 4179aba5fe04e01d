"""Keeping live tokens out of what others can read. What is not public yet is refused; a token in a log is revoked."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

from django.utils import timezone

from shoal.apps.accounts.models import MachineToken, Token
from shoal.apps.accounts.services import digest_of
from shoal.core.errors import Refusal

# git's hook gives it to grep too.
PATTERN = "shoal_[0-9a-f]{64}"
# A token's length in UTF-32.
OVERLAP = 280

_TOKEN = re.compile(PATTERN.encode())
_FIGURES = re.compile("(?<![0-9a-f])(?<!sha256:)[0-9a-f]{64}")
_AT_ONCE = 500

AnyToken = Token | MachineToken


class HoldsToken(Refusal):
    code = "holds_token"


def live_in(content: bytes) -> list[AnyToken]:
    # Without its NULs, UTF-16 reads as ASCII.
    digests = iter({digest_of(found.decode()) for found in _TOKEN.findall(content.replace(b"\0", b""))})
    kinds = Token.objects.select_related("account"), MachineToken.objects.all()
    batches = iter(lambda: list(islice(digests, _AT_ONCE)), [])
    return [token for batch in batches for kind in kinds for token in kind.filter(digest__in=batch, revoked_at=None)]


def require_none(content: bytes, where: str, advice: str = "Take it out, and send it again.") -> None:
    for token in live_in(content):
        raise HoldsToken(f"{where} holds {named(token)}, which anyone could then use. Nothing was saved. {advice}")


def require_none_in_texts(texts: Iterable[str]) -> None:
    """A token's figures count without its prefix too, which Markdown may have escaped or its writer left out."""
    require_none(_FIGURES.sub(r"shoal_\g<0>", "\n".join(texts)).encode(errors="replace"), "This text")


def without_live(text: str) -> str:
    """With the figures of each live token starred out, whether or not its prefix is there."""
    figures = {digest_of(f"shoal_{found}"): found for found in _FIGURES.findall(text)}
    for token in live_in(" ".join(f"shoal_{found}" for found in figures.values()).encode()):
        text = text.replace(figures[token.digest], "***")
    return text


def require_none_in_file(file: IO[bytes]) -> None:
    file.seek(0)
    for piece in overlapping(file):
        require_none(piece, "This file")


def overlapping(stream: IO[bytes]) -> Iterator[bytes]:
    """Its content in pieces, such that any token is whole in one."""
    tail = b""
    while chunk := stream.read(1 << 20):
        yield tail + chunk
        tail = chunk[-OVERLAP:]


def revoke_in(content: bytes) -> str:
    """Return a line for each token that this revoked."""
    tokens = live_in(content)
    for token in tokens:
        revoke(token)
    return "".join(f"\nThis job has shown {named(token)}, so Shoal has revoked it.\n" for token in tokens)


def revoke(token: AnyToken) -> None:
    type(token).objects.filter(id=token.id, revoked_at=None).update(revoked_at=timezone.now())


def named(token: AnyToken) -> str:
    holder = token.account.name if isinstance(token, Token) else f"the runner {token.name}"
    return f"{holder}'s token that ends in {token.ending}"
