"""`shoal admin backup`, `restore`, `fsck` and `prune`."""

from collections import Counter
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shoal.cli.operator.site import on_the_site
from shoal.cli.options import Json
from shoal.cli.terminal import fail, print_json, say
from verifiers.text import counted, some

if TYPE_CHECKING:
    from shoal.operations.manifest import Manifest


def backup(folder: Annotated[Path, typer.Argument(metavar="DEST")]) -> None:
    """Copy the site to a folder, even while it serves. An earlier backup there is brought up to date."""
    with on_the_site():
        from shoal.operations.backup import back_up

        made = back_up(folder)
    say(f"Backed up {_contents(made)} to {folder}. It holds answer keys, so keep it private.")
    _require_nothing_lacking(made)


def restore(folder: Annotated[Path, typer.Argument(metavar="SOURCE")]) -> None:
    """Fill an empty home, database and storage from a backup. They need not be of the kind that it came from."""
    with on_the_site(exists=False):
        from shoal.git.process import require_git
        from shoal.operations.restore import restore as run

        require_git()
        made = run(folder)
    say(f"Restored {_contents(made)}, as of {made.taken_at:%Y-%m-%d %H:%M:%S} UTC.")
    _require_nothing_lacking(made)


def _contents(made: "Manifest") -> str:
    rows = sum(table.rows for table in made.tables.values())
    return f"{counted(len(made.repositories), 'benchmark')}, {counted(rows, 'row')} and {counted(made.files, 'file')}"


def _require_nothing_lacking(made: "Manifest") -> None:
    if made.lacking:
        fail(f"The site had lost {some(made.lacking)}. All else is there. Run `shoal admin fsck`.")


def fsck(
    quick: Annotated[bool, typer.Option("--quick", help="Read no file's content, and skip the standings.")] = False,
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild what can be rebuilt.")] = False,
    as_json: Json = False,
) -> None:
    """Check that rows, repositories and stored files agree. The exit status is 1 if a problem remains."""
    with on_the_site(as_json):
        from shoal.operations.fsck import fsck as run

        problems = run(quick=quick, repair=repair)
    left = [problem for problem in problems if not problem.repaired]
    if as_json:
        print_json({"ok": not left, "problems": [asdict(problem) for problem in problems]})
    else:
        for problem in problems:
            advice = "--repair mends this." if problem.repairable else "Only a backup has it."
            say(f"{problem.kind}: {problem.detail} {'Repaired.' if problem.repaired else advice}")
        say(f"Found {counted(len(left), 'problem')}." if left else "The site is sound.")
    raise typer.Exit(bool(left))


def prune(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would go, and remove nothing.")] = False,
    grace_hours: Annotated[int, typer.Option(min=1, max=100_000, help="Keep whatever was stored this recently.")] = 24,
    as_json: Json = False,
) -> None:
    """Remove files that no row names, old environments and other leftovers, even while the site serves."""
    with on_the_site(as_json):
        from shoal.operations.prune import prune as run

        removed = run(grace=timedelta(hours=grace_hours), dry_run=dry_run)
    if as_json:
        print_json({"dry_run": dry_run, "removed": [asdict(each) for each in removed]})
        return
    for each in removed if dry_run else ():
        say(f"{each.kind} {each.name}")
    kinds = ", ".join(f"{kind} ×{count:,}" for kind, count in Counter(each.kind for each in removed).items())
    total = f"{kinds} ({sum(each.bytes for each in removed) / 2**20:,.1f} MB)" if removed else "nothing"
    say(f"{'Would remove' if dry_run else 'Removed'} {total}.")
