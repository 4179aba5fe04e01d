"""A snapshot's pages. They run no script, and load nothing from outside the folder."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from shoal.snapshots import layout
from shoal.snapshots.contents import Contents, Receipts, Row
from shoal.snapshots.figures import Picture
from shoal.snapshots.metadata import Citation
from shoal.snapshots.sheets import sheets
from shoal.snapshots.tables import Table, number_format
from verifiers.metrics.quantities import label

# From Markdown, and the address that its relative links start from, to HTML that is safe to show.
Markdown = Callable[[str, str], str]

_TEMPLATES = Path(__file__).with_name("templates")


def files(
    contents: Contents,
    receipts: Receipts,
    tables: list[Table],
    pictures: list[Picture],
    methods: str,
    citation: Citation,
    markdown: Markdown,
) -> dict[str, str]:
    """By path."""
    details = contents.benchmark
    templates = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals |= {"contents": contents, "details": details, "layout": layout, "top": ""}
    server = quote("/".join(details.url.split("/")[:3]), safe=":/[]")

    def formatted(text: str) -> str:
        return markdown(text, details.url).replace('<a href="/', f'<a href="{server}/')

    templates.filters |= {"label": label, "measure": number_format([]), "path": quote, "markdown": formatted}
    by_name = {picture.name: picture for picture in pictures}
    written = {
        "index.html": templates.get_template("index.html").render(tables=tables, pictures=by_name, methods=methods),
        "task.html": templates.get_template("task.html").render(),
        "files.html": templates.get_template("files.html").render(
            tables=tables, pictures=pictures, citation=citation, sheets=list(sheets(contents))
        ),
        "style.css": (_TEMPLATES / "style.css").read_text(),
        # GitHub Pages would otherwise leave out names that start with an underscore, and rewrite Markdown.
        ".nojekyll": "",
    }
    sharing: dict[int | None, list[Row]] = {}
    for row in contents.rows:
        sharing.setdefault(row.check, []).append(row)
    page = templates.get_template("check.html")
    return written | {
        layout.page(check): page.render(top="../", receipt=receipt, rows=sharing[check])
        for check, receipt in receipts.items()
    }
