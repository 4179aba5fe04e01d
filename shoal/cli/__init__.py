"""The `shoal` command. Each command imports Django or numpy only once it runs, so that `--help` is quick."""

import io
import sys

from shoal.core.garbage_collection import collect_seldom


def main() -> None:
    collect_seldom()
    try:
        import shoal.core.limits  # noqa: F401  The environment may raise some of them.
    except ValueError as error:
        sys.exit(f"{error}.")
    from shoal.cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that takes only ASCII gets other characters spelled out.
        sys.stdout.reconfigure(errors="backslashreplace")
    app()
