"""Tables, the methods paragraph and a report that shows them, for pdfLaTeX with T1 fonts and booktabs."""

import re
import textwrap
import unicodedata

from shoal.snapshots import layout
from shoal.snapshots.contents import Contents
from shoal.snapshots.figures import Picture
from shoal.snapshots.tables import Line, Table, first_of
from verifiers.text import clipped

# A table floats, and so must fit on one page.
MOST_LINES = 40
_MOST_LETTERS = 32

_SYMBOLS = {"−": "-", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "→": r"\rightarrow"}
# TeX's names for Greek letters are Unicode's, but for one.
_SYMBOLS |= {letter: "\\" + unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"}
_SYMBOLS |= {letter: "\\" + unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΥΦΨΩ"}
_SYMBOLS |= {"λ": r"\lambda", "Λ": r"\Lambda"}
_NAMED = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_NAMED |= {'"': "quotedbl", "`": "asciigrave"}
_SPELLED = (
    {letter: f"\\{letter}" for letter in "#$%&_{}"}
    | {letter: f"\\text{name}{{}}" for letter, name in _NAMED.items()}
    | {letter: f"\\ensuremath{{{command}}}" for letter, command in _SYMBOLS.items()}
    # After \\ or a rule, these would be read as its arguments.
    | {letter: f"{{{letter}}}" for letter in "[]*"}
)
# What pdfLaTeX reads as UTF-8: most Latin letters, and some punctuation.
_KNOWN = re.compile(r"(?![ĦħĸĿŀŉŦŧſ\xad])[ -~¡-ſ–—‘’“”…]")
_LIGATURE = re.compile(r"([-,'])(?=\1)")


def escaped(text: str) -> str:
    """A letter that the fonts lack is written as its number, as in [U+4E2D]."""

    def spelled(letter: str) -> str:
        return _SPELLED.get(letter) or (letter if _KNOWN.match(letter) else f"{{[}}U+{ord(letter):04X}{{]}}")

    return _LIGATURE.sub(r"\1{}", "".join(map(spelled, " ".join(unicodedata.normalize("NFC", text).split()))))


def files(contents: Contents, tables: list[Table], pictures: list[Picture], methods: str) -> dict[str, str]:
    """By path."""
    written = {f"tables/{table.name}.tex": _table(table, contents.benchmark.slug) for table in tables}
    return written | {"methods.tex": escaped(methods) + "\n", layout.REPORT: _report(contents, tables, pictures)}


def _table(table: Table, slug: str) -> str:
    lines, caption = first_of(table.lines, MOST_LINES), table.caption
    if len(lines) < len(table.lines):
        caption += f" {len(lines)} of {len(table.lines):,} rows are shown."
    notes = list(dict.fromkeys(_note(mark) for line in lines for mark in line.marks))
    letters = {note: chr(ord("a") + place) for place, note in enumerate(notes)}

    def cells(line: Line) -> list[str]:
        signs = ",".join(sorted(letters[_note(mark)] for mark in line.marks))
        name = escaped(clipped(line.name, _MOST_LETTERS)) + (f"\\textsuperscript{{{signs}}}" if signs else "")
        return [str(line.rank or ""), name, *map(escaped, line.figures)]

    legend = "; ".join(f"\\textsuperscript{{{letter}}}\\,{escaped(note)}" for note, letter in letters.items())
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            f"\\caption{{{escaped(caption)}}}\\label{{tab:{slug}-{table.name}}}",
            r"\smallskip",
            f"\\begin{{tabular}}{{rl{'r' * len(table.headings)}}}",
            r"\toprule",
            " & ".join(["Rank", "Name", *map(_heading, table.headings)]) + r" \\",
            r"\midrule",
            *(" & ".join(cells(line)) + r" \\" for line in lines),
            r"\bottomrule",
            r"\end{tabular}",
            *([r"\par\smallskip", legend + "."] if legend else []),
            r"\end{table}",
            "",
        ]
    )


def _note(mark: str) -> str:
    return "same outputs as an earlier route" if mark.startswith("same outputs") else mark


def _heading(text: str) -> str:
    rows = [escaped(row) for row in textwrap.wrap(clipped(text, _MOST_LETTERS), 14)]
    return "\\shortstack[r]{" + r"\\".join(rows) + "}" if len(rows) > 1 else "".join(rows)


def _report(contents: Contents, tables: list[Table], pictures: list[Picture]) -> str:
    figures = [
        f"\\begin{{figure}}[htbp]\\centering\n\\includegraphics{{figures/{picture.name}.pdf}}\n"
        f"\\caption{{{escaped(picture.caption)}}}\n\\end{{figure}}"
        for picture in pictures
    ]
    # LaTeX can hold back only so many floats.
    floats = [
        each + "\n\\clearpage" * (place % 10 == 9)
        for place, each in enumerate([*(f"\\input{{tables/{table.name}.tex}}" for table in tables), *figures])
    ]
    return "\n".join(
        [
            r"\documentclass[a4paper]{article}",
            r"\usepackage[T1]{fontenc}",
            r"\usepackage{lmodern,booktabs,graphicx}",
            r"\usepackage[hmargin=13mm,vmargin=22mm]{geometry}",
            r"\begin{document}",
            r"\sloppy",
            f"\\section*{{{escaped(contents.title)}}}",
            r"\input{methods.tex}",
            "",
            *floats,
            r"\end{document}",
            "",
        ]
    )
