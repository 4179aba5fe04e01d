"""The `shoal` command. Each command imports Django or numpy only once it runs, so that `--help` is quick."""

import io
import sys


def main() -> None:
    from shoal.cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that takes only ASCII gets other characters spelled out.
        sys.stdout.reconfigure(errors="backslashreplace")
    app()
