"""Saved tokens, and which token may go to which server.

Each login is a file of its own, so agents that share a home never overwrite each other's.
"""

import os
import tempfile
from pathlib import Path
from urllib.parse import quote, unquote

from shoal.client.addresses import server_of
from shoal.client.connection import Client, ShoalError


def save(server: str, account: str, token: str) -> None:
    root().mkdir(mode=0o700, parents=True, exist_ok=True)
    _folder(server).mkdir(mode=0o700, exist_ok=True)
    # mkstemp's file is its owner's alone from the first byte.
    descriptor, draft = tempfile.mkstemp(dir=_folder(server))
    with os.fdopen(descriptor, "w") as file:
        file.write(f"{token}\n")
    Path(draft).replace(_folder(server) / f"{quote(account, safe='')}.token")


def default_server() -> str:
    """SHOAL_URL, or else the only server with a saved login."""
    if url := os.environ.get("SHOAL_URL"):
        return server_of(url)
    if len(servers := _servers()) == 1:
        return servers[0]
    raise ShoalError("Set SHOAL_URL to the server's address, and SHOAL_TOKEN to your token.", code="no_server")


def token_for(server: str, account: str = "", *, named: bool = False) -> str | None:
    """SHOAL_TOKEN if it is this server's, else the saved login of `account`, or of whoever joined last.

    `named` says that the user gave this server's address just now, which vouches for a token of unknown origin.
    """
    saved = _saved(server)
    if token := os.environ.get("SHOAL_TOKEN", "").strip():
        if url := os.environ.get("SHOAL_URL"):
            if server_of(url) == server:
                return token
        elif token in saved.values():
            return token
        elif not any(token in _saved(other).values() for other in _servers()):
            if named:
                return token
            advice = f"If it belongs to {server}, set SHOAL_URL={server}. Otherwise unset it."
            raise ShoalError(f"SHOAL_TOKEN is set, but nothing says which server it is for. {advice}", code="no_server")
    return saved.get(account) if account else next(reversed(saved.values()), None)


def connect(server: str, account: str = "", *, named: bool = False) -> Client:
    return Client(server, token_for(server, account, named=named))


def root() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "shoal" / "logins"


def _folder(server: str) -> Path:
    return root() / quote(server, safe="")


def _servers() -> list[str]:
    return sorted({unquote(path.parent.name) for path in root().glob("*/*.token")})


def _saved(server: str) -> dict[str, str]:
    """Tokens by account, oldest first."""
    files = sorted(_folder(server).glob("*.token"), key=lambda path: path.stat().st_mtime_ns)
    return {unquote(path.stem): path.read_text(errors="replace").strip() for path in files}
