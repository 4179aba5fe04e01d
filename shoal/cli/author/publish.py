from pathlib import Path
from typing import Annotated, Any

import typer

from shoal.cli.terminal import report


def publish(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The benchmark folder.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the server's answer as JSON.")] = False,
) -> None:
    """Create a benchmark on the server at SHOAL_URL (or the one you joined), or update it. The server audits it."""
    from rich.console import Console
    from rich.progress import Progress

    from shoal.client import logins, publishing

    console = Console(stderr=True)
    with (
        logins.connect(logins.default_server()) as client,
        Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
    ):
        task = bar.add_task("Publishing", total=None)
        publication = publishing.publish(
            client, directory, lambda sent, total: bar.update(task, completed=sent, total=total)
        )
        sentences, benchmark = describe(publication), publication["benchmark"]
        if publication["new_version"] and benchmark["status"] != "awaiting data" and not as_json:
            audit = client.get(f"benchmarks/{benchmark['slug']}/audit/")
            sentences = f"{audit['summary']}\n{sentences}"
    report(publication, as_json, sentences)


def describe(publication: dict[str, Any]) -> str:
    benchmark = publication["benchmark"]
    slug, verifier = benchmark["slug"], benchmark["verifier"]
    if publication["created"]:
        news = f"Published {slug} with verifier v1."
    elif publication["new_version"]:
        changes = ", ".join(verifier["changes"]) or "the verifier's own revision"
        news = (
            f"Published verifier v{verifier['version']} of {slug} ({changes}). Main and all routes are checked again."
        )
    elif publication["reworded"]:
        news = f"Updated the wording of {slug}. The verifier is still v{verifier['version']}."
    else:
        news = f"Nothing changed: {slug} is at verifier v{verifier['version']}. (starter/ counts only the first time.)"
    if benchmark["status"] == "awaiting data":
        news += " It is awaiting data: run `shoal benchmark prepare` on its folder, then publish again."
    return f"{news}\n{benchmark['url']}"
