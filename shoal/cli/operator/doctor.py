"""`shoal doctor`."""

from dataclasses import asdict

import typer

from shoal.cli.options import Json
from shoal.cli.terminal import print_json, say
from shoal.core.redacting import redacted


def doctor(as_json: Json = False) -> None:
    """Try git, the sandbox, the database, the broker, storage, the disk and the workers. Exits with 1 if one fails."""
    checks = _examine()
    well = all(each["state"] != "failed" for each in checks)
    if as_json:
        print_json({"ok": well, "checks": checks})
    for each in () if as_json else checks:
        lines = [*each["detail"].splitlines(), *([f"Fix: {each['fix']}"] if each["fix"] else [])]
        say(f"{each['state']:<9}{each['check']:<14}" + f"\n{'':23}".join(lines))
    raise typer.Exit(not well)


def _examine() -> list[dict[str, str]]:
    from shoal.server.startup import load_django, require_database

    try:
        load_django()
        from shoal.operations.doctor import examine
    except Exception as error:
        fix = "Set SHOAL_HOME to a folder that this user may write." if isinstance(error, OSError) else ""
        fix = fix or "Correct the variable; docs/operate/deployment.md lists them."
        return [{"check": "settings", "state": "failed", "detail": redacted(str(error)), "fix": fix}]
    settings = {"check": "settings", "state": "ok", "detail": "They can be read.", "fix": ""}
    return [settings, *map(asdict, examine(require_database))]
