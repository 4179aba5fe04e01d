"""`shoal snapshot`, and `shoal benchmark release-key`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.author.closing import Named
from shoal.cli.options import Json
from shoal.cli.progress import progress_bars
from shoal.cli.terminal import report
from shoal.client import ShoalError
from shoal.client.workplace import workplace
from verifiers.text import counted

_MAKING, _CHECKING = "With --to", "With --check"
_MOST_PROBLEMS = 30
_LARGE = 10 << 20


def snapshot(
    benchmark: Annotated[
        str | None, typer.Argument(metavar="[URL_OR_SLUG]", help="By default, the checkout's benchmark.")
    ] = None,
    to: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a snapshot to this new folder.")] = None,
    check: Annotated[Path | None, typer.Option(metavar="DIR", help="Check this snapshot, with no server.")] = None,
    author: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="'Family, Given', or a group. Repeat it.", rich_help_panel=_MAKING),
    ] = None,
    doi: Annotated[
        str, typer.Option("--doi", metavar="DOI", help="One that you reserved for it.", rich_help_panel=_MAKING)
    ] = "",
    no_data: Annotated[
        bool, typer.Option("--no-data", help="Leave out the data, the outputs and the key.", rich_help_panel=_MAKING)
    ] = False,
    no_scoring: Annotated[
        bool, typer.Option("--no-scoring", help="Do not score the outputs again.", rich_help_panel=_CHECKING)
    ] = False,
    trust_code: Annotated[
        bool, typer.Option("--trust-code", help="Run its scorer with no sandbox.", rich_help_panel=_CHECKING)
    ] = False,
    as_json: Json = False,
) -> None:
    """Write a folder that shows and proves a board with no server, or check one. A check that fails exits with 1."""
    if check and not to:
        if benchmark or author or doi or no_data:
            raise typer.BadParameter("--check takes no benchmark, --author, --doi or --no-data.")
        _check(check, not no_scoring, trust_code, as_json)
    elif to and not check:
        if no_scoring or trust_code:
            raise typer.BadParameter("--no-scoring and --trust-code go with --check.")
        _write(benchmark, to, author or [], doi, not no_data, as_json)
    else:
        raise typer.BadParameter("Give either --to DIR, to write a snapshot, or --check DIR.")


def _write(benchmark: str | None, folder: Path, authors: list[str], doi: str, with_files: bool, as_json: bool) -> None:
    from shoal.snapshots import checksums, layout
    from shoal.snapshots.metadata import Citation
    from shoal.snapshots.writing import write

    citation = Citation.asked(authors, doi)
    with workplace(benchmark) as here, progress_bars() as bars:

        def progress(name: str, done: int, total: int) -> None:
            if total > _LARGE:
                bars(name, done, total)

        contents = write(
            here.benchmark, folder, citation=citation, markdown=markdown, with_files=with_files, progress=progress
        )
    digest = checksums.digest_of(folder / layout.CHECKSUMS)
    lines = [
        f"Wrote a snapshot of {contents.benchmark.slug}, with {counted(len(contents.rows), 'row')}.",
        f"Open {folder / 'index.html'}",
        contents.files_left_out,
        "It holds the released key, so --check scores every output again." * contents.holds_key,
        f"{layout.CITATION} names the maintainers' accounts. --author gives real names." * (not authors),
        f"Its digest is {digest}",
    ]
    facts = {"benchmark": contents.benchmark.slug, "folder": str(folder.resolve()), "digest": digest}
    holds = {"rows": len(contents.rows), "holds_key": contents.holds_key, "files_left_out": contents.files_left_out}
    report(facts | holds, as_json, "\n".join(filter(None, lines)))


def markdown(text: str, address: str) -> str:
    """As the site shows it."""
    from shoal.web.text.markdown import render

    return render(text, folder=address)


def _check(folder: Path, score: bool, trust_code: bool, as_json: bool) -> None:
    from shoal.snapshots.checking import check

    found = check(folder, score=score, trust_code=trust_code)
    if found.problems:
        lines = [f"Problem: {problem}" for problem in found.problems[:_MOST_PROBLEMS]]
        lines.append(f"{folder} is not as it was made: {counted(len(found.problems), 'problem')}.")
    else:
        lines = [f"{folder} is sound: {counted(found.files, 'file')} and {counted(found.checks, 'check')} agree."]
        lines += ["Every output was scored again, with the same result."] * bool(found.scored)
        lines += [*found.notes, f"Its digest is {found.digest}"]
    report({"ok": not found.problems, **asdict(found)}, as_json, "\n".join(lines))
    raise typer.Exit(1 if found.problems else 0)


def release_key(
    benchmark: Named,
    yes: Annotated[bool, typer.Option("--yes", help="Without it, this only says what would happen.")] = False,
    as_json: Json = False,
) -> None:
    """Make a closed benchmark's answer key and scorer public, for good. Snapshots then hold them."""
    with workplace(benchmark) as here:
        slug, version = here.benchmark.slug, here.benchmark.details()["verifier"]["version"]
        if not yes:
            detail = (
                f"This would let anyone who can read the site download all of evaluator/ in verifier v{version} "
                f"of {slug}. That cannot be taken back. To do it, add --yes."
            )
            raise ShoalError(detail, code="unconfirmed")
        key = here.benchmark.client.post(here.benchmark.path("key/"), version=version)
    files = sum(file["path"].startswith("evaluator/") for file in key["release"]["files"])
    report(key, as_json, f"The key of {slug} is public: {counted(files, 'file')} of verifier v{version}.")
