"""The `shoal` command. Each command imports Django or numpy only once it runs, so that `--help` is quick."""


def main() -> None:
    from shoal.cli.commands import app

    app()
