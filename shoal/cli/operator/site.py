"""Opening the server's own state, for the commands that work on it directly."""

from collections.abc import Iterator
from contextlib import contextmanager

from shoal.cli.terminal import fail, note, print_json
from shoal.core.errors import Refusal
from shoal.core.redacting import redacted


@contextmanager
def on_the_site(as_json: bool = False, *, exists: bool = True) -> Iterator[None]:
    """Load Django, and end the command with one sentence if it is refused or a service fails it."""
    _load_settings()
    from botocore.exceptions import BotoCoreError, ClientError
    from django.db import DatabaseError

    from shoal.git.process import GitError, require_git
    from shoal.operations.site import require_site
    from shoal.server.startup import require_database

    try:
        require_database()
        if exists:
            require_git()
            require_site()
        yield
    except (Refusal, GitError, DatabaseError, BotoCoreError, ClientError, OSError) as error:
        causes = {DatabaseError: "The database", BotoCoreError: "Storage", ClientError: "Storage"}
        cause = next((f"{name} cannot be used: " for kind, name in causes.items() if isinstance(error, kind)), "")
        detail = redacted(f"{cause}{error}")
        if as_json:
            print_json({"detail": detail, "code": getattr(error, "code", "system")})
        fail(detail)


def open_state() -> None:
    """Bring the database up to date, or make a new site."""
    with on_the_site(exists=False):
        from django.conf import settings

        from shoal.database.connections import keep_database_private
        from shoal.git.process import require_git
        from shoal.operations.site import applied_migrations
        from shoal.server.startup import migrate

        require_git()
        keep_database_private()
        if not applied_migrations():
            note(f"Making a new site, with its home in {settings.HOME}.")
        migrate()


def open_for_serving() -> None:
    """With the wrong home or storage, a server would take in work that the rest of the site cannot see."""
    open_state()
    with on_the_site(exists=False):
        from shoal.operations import site

        site.require_repositories()
        site.require_files()


def _load_settings() -> None:
    from shoal.server.startup import load_django

    try:
        load_django()
    except OSError as error:
        fail(f"Cannot keep the server's state in {error.filename}: {error.strerror}. Set SHOAL_HOME to another folder.")
    except ValueError as error:
        fail(redacted(f"A setting in the environment cannot be read: {error}."))
