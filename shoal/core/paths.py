"""Where Shoal's own files lie, and where it keeps its state."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from shoal.core import durable

PACKAGE = Path(__file__).resolve().parents[1]

# A wheel carries templates/, static/ and benchmarks/ inside the package; a checkout has them beside it.
BUNDLE = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parent


def default_home(name: str = "shoal") -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / name


def open_home() -> Path:
    """The folder for all of the server's state. It holds answer keys, so a new one is its owner's alone."""
    home = Path(os.environ.get("SHOAL_HOME") or default_home()).expanduser().resolve()
    return durable.make_folder(home, 0o700)


def secret_key(home: Path) -> str:
    """The key that signs sessions, made on first use."""
    path = home / "secret-key"
    if not path.exists():
        # Linking a finished file into place lets two processes start at once and agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
        durable.sync(home)
    return path.read_text().strip()
