"""Setting what users wrote apart from what the server says, for a reader that is a model."""

from typing import Any

from shoal.cli.terminal import UPLOADED

# Any other text is marked, so a field that a newer server adds is untrusted until it is listed here.
_SERVERS_OWN = frozenset({
    "state", "stage", "verdict", "result", "fault", "kind", "role", "status", "head", "commit", "tree", "digest",
    "author", "owner", "account", "claimed_by", "benchmark", "server", "folder", "until", "claimed_until",
    "origin", "confirmation", "outcome", "better",
})  # fmt: skip


def marked(value: Any, field: str = "") -> Any:
    """`value` with each user's text replaced by {"user_text": text}. Unlike a delimiter, no text can close that."""
    if isinstance(value, dict):
        caveat = {"caveat": UPLOADED} if value.get("uploaded") is True else {}
        return {name: marked(inner, name) for name, inner in value.items()} | caveat
    if isinstance(value, list):
        return [marked(inner, field) for inner in value]
    if isinstance(value, str) and value and field not in _SERVERS_OWN and not field.endswith("_at"):
        return {"user_text": value}
    return value
