"""CITATION.cff (1.2.0) and ro-crate-metadata.json (1.1)."""

import json
import mimetypes
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

from shoal.client import ShoalError
from shoal.snapshots import checksums, layout
from shoal.snapshots.contents import Contents
from shoal.snapshots.plain_text import plain_text
from verifiers.text import quoted

_DOI = re.compile(r"(?:https://doi\.org/|doi:)?(10\.\d{4,9}(?:\.\d+)?/[A-Za-z0-9:/_;.()\[\]-]+)")
_TYPES = {".cff": "application/yaml", ".bundle": "application/x-git-bundle", ".tex": "application/x-tex"}
# Python's own table, since the machine's differs from one to the next.
_KNOWN_TYPES = mimetypes.MimeTypes().types_map[True] | _TYPES
_ABOUT = {
    "index.html": "The results, as a page",
    layout.LEADERBOARD: "The leaderboard, with every figure in full",
    layout.BUNDLE: "The code of main and of every route on the leaderboard, as a git bundle",
    layout.CONTENTS: "All that the pages, tables and figures were made from",
    layout.METHODS: "How the results were obtained",
    layout.REPORT: "The methods, tables and figures, for LaTeX",
    layout.CITATION: "How to cite this",
    "benchmark/data/": "Public data",
    "benchmark/evaluator/": "The released answer key, or what scores against it",
    "receipts/": "Every digest and version that a check rests on",
    "outputs/": "An output that was scored",
    "figures/": "A figure",
    "tables/": "A table",
}


@dataclass(frozen=True)
class Citation:
    """An author is "Family, Given", or else the name of a group. Without any, the maintainers' accounts stand in."""

    authors: tuple[str, ...] = ()
    doi: str = ""

    @classmethod
    def asked(cls, authors: list[str], doi: str) -> "Citation":
        if not all(part.strip() for author in authors for part in author.split(",", 1)):
            raise ShoalError(
                "An author is 'Family, Given', or the name of a group. Part of one is empty.", code="usage"
            )
        if doi and not _DOI.fullmatch(doi):
            raise ShoalError(f"{quoted(doi)} is not a DOI, such as 10.5281/zenodo.1234.", code="usage")
        names = (", ".join(part.strip() for part in author.split(",", 1)) for author in authors)
        return cls(tuple(dict.fromkeys(names)), _DOI.sub(r"\1", doi))


def citation_file(contents: Contents, citation: Citation) -> str:
    document = {
        "cff-version": "1.2.0",
        "message": "If you use these results, please cite them as below, and the data as its credit asks.",
        "type": "dataset",
        "title": contents.title,
        "abstract": contents.benchmark.summary,
        "authors": _authors(contents, citation),
        "date-released": f"{contents.taken_at:%Y-%m-%d}",
        "version": f"{contents.taken_at:%Y-%m-%dT%H:%M:%SZ}",
        "url": contents.benchmark.url,
        **({"doi": citation.doi} if citation.doi else {}),
    }
    # Readers of YAML disagree on which bare words are numbers, but not on quoted ones.
    text = yaml.safe_dump(document, default_style='"', sort_keys=False, allow_unicode=True, width=1 << 30)
    return re.sub(r'(?m)^([- ]*)"([a-z-]+)":', r"\1\2:", text)


def _authors(contents: Contents, citation: Citation) -> list[dict[str, str]]:
    if not citation.authors:
        names = contents.maintainers or [f"The maintainers of {contents.benchmark.slug}"]
        return [{"name": name} for name in names]
    split = (author.partition(", ") for author in citation.authors)
    return [{"family-names": first, "given-names": given} if given else {"name": first} for first, _, given in split]


def crate(contents: Contents, citation: Citation, folder: Path) -> str:
    """Of the files that `folder` holds by now."""
    details = contents.benchmark
    files = [_file(folder, name) for name in checksums.files_in(folder)]
    authors = [_author(number, author, citation) for number, author in enumerate(_authors(contents, citation), 1)]
    licence = {
        "@id": "#licence",
        "@type": "CreativeWork",
        "name": plain_text(details.licence) or "No licence was stated",
        "description": " ".join(
            filter(None, ["This is the benchmark's own statement. Each route's code is its author's.", details.terms])
        ),
    }
    benchmark = {"@id": details.url, "@type": "WebSite", "name": details.title, "description": details.summary}
    root = {
        "@id": "./",
        "@type": "Dataset",
        "name": contents.title,
        "description": " ".join(filter(None, [details.summary, plain_text(details.credit), contents.files_left_out])),
        "datePublished": contents.taken_at.isoformat(),
        "license": _link(licence),
        "author": list(map(_link, authors)),
        "isBasedOn": _link(benchmark),
        "hasPart": list(map(_link, files)),
        **({"identifier": f"https://doi.org/{citation.doi}"} if citation.doi else {}),
    }
    descriptor = {
        "@id": layout.CRATE,
        "@type": "CreativeWork",
        "conformsTo": {"@id": "https://w3id.org/ro/crate/1.1"},
        "about": _link(root),
    }
    graph = [descriptor, root, licence, benchmark, *authors, *files]
    return json.dumps({"@context": "https://w3id.org/ro/crate/1.1/context", "@graph": graph}, indent=1) + "\n"


def _link(entity: dict[str, Any]) -> dict[str, str]:
    return {"@id": entity["@id"]}


def _author(number: int, author: dict[str, str], citation: Citation) -> dict[str, str]:
    if "name" in author:
        return {"@id": f"#author-{number}", "@type": "Organization" if citation.authors else "Person", **author}
    given, family = author["given-names"], author["family-names"]
    names = {"name": f"{given} {family}", "givenName": given, "familyName": family}
    return {"@id": f"#author-{number}", "@type": "Person", **names}


def _file(folder: Path, name: str) -> dict[str, str]:
    about = next((words for start, words in _ABOUT.items() if name.startswith(start)), None)
    return {
        "@id": quote(name),
        "@type": "File",
        "name": name,
        "contentSize": str((folder / name).stat().st_size),
        "encodingFormat": _KNOWN_TYPES.get(Path(name).suffix, "application/octet-stream"),
        **({"description": about} if about else {}),
    }
