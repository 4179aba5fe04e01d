"""The manual names every command, and its links lead somewhere."""

import re
from importlib.metadata import version

from typer.main import get_command

from shoal.cli.commands import app
from shoal.core.paths import BUNDLE

PAGES = {path: path.read_text() for path in [*BUNDLE.glob("*.md"), *BUNDLE.glob("docs/**/*.md")]}


def commands(group, above="shoal"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{above} {name}")
        elif not command.hidden:
            yield above, name


def test_every_command_is_in_the_manual():
    manual = "\n".join(PAGES.values())
    # A row may list a group's commands as in: `shoal issue list`, `view N`.
    missing = [
        f"{above} {name}"
        for above, name in commands(get_command(app))
        if not re.search(rf"{above} (.*`)?{name}\b", manual)
    ]
    assert missing == []


def test_every_link_leads_to_a_page_and_a_heading():
    def anchors(path):
        return {
            re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", PAGES[path], re.M)
        }

    broken = []
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", text):
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_release_is_printed(cli):
    assert cli("--version").stdout == f"Shoal {version('shoal')}\n"
