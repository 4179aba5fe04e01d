"""A snapshot meets a browser, pdfLaTeX and its formats' own validators, none of which may use the network.

It needs Debian's chromium, texlive-latex-recommended, lmodern and poppler-utils. The validators' requirements
conflict, so each has an environment of its own, whose Python a variable names:

    CFF_PYTHON    has cffconvert
    CRATE_PYTHON  has roc-validator, and rocrate==0.13.0 for its copy of the JSON-LD context
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from shoal.snapshots import latex
from tests.browser.conftest import _OFFLINE, PROGRAM, Browser
from tests.snapshots.conftest import made as made
from tests.snapshots.conftest import released as released

# Offline, the validator reads the context from its cache. This puts the published one there.
FILL_CACHE = """
import importlib.util, io, pathlib, sys
import requests, requests_cache, urllib3

class Packaged(requests.adapters.HTTPAdapter):
    def send(self, request, **options):
        context = pathlib.Path(importlib.util.find_spec("rocrate").origin).with_name("data") / "ro-crate.jsonld"
        body, headers = io.BytesIO(context.read_bytes()), {"Content-Type": "application/ld+json"}
        answer = urllib3.HTTPResponse(body, headers, 200, preload_content=False, request_url=request.url)
        return self.build_response(request, answer)

session = requests_cache.CachedSession(sys.argv[1])
session.mount("https://", Packaged())
assert session.get("https://w3id.org/ro/crate/1.1/context").json()["version"].startswith("1.1")
"""


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)


def python(variable):
    return Path(os.environ.get(variable) or pytest.skip(f"Set {variable}."))


def compiled(folder):
    """The report's text."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("Install texlive-latex-recommended, lmodern and poppler-utils.")
    done = run("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "report.tex", cwd=folder)
    assert done.returncode == 0, done.stdout[-2000:]
    log = (folder / "report.log").read_text(errors="replace")
    assert [fault for fault in ("Overfull", "too large", "Missing character") if fault in log] == []
    return " ".join(run("pdftotext", folder / "report.pdf", "-").stdout.split())


def test_the_report_compiles_and_shows_text_as_it_was_written(released):
    text = compiled(released)
    assert '<script>alert(1)</script> \\input{secret} "50% & $x_1$" #1' in text
    assert "=1+1<img/src=x>$a_b$%#&{}--[U+4E2D]" in text


def test_every_letter_compiles(released):
    letters = " ".join(map(chr, [*range(0x500), *range(0x2000, 0x2300), 0x1F600]))
    (released / "methods.tex").write_text(latex.escaped(letters))
    assert "[U+1F600]" in compiled(released)


def test_the_citation_passes_cffconvert(released):
    validate = [python("CFF_PYTHON").with_name("cffconvert"), "--validate"]
    assert "are valid" in run(*validate, cwd=released).stdout
    path = released / "CITATION.cff"
    path.write_text(path.read_text().replace("authors:", "writers:"))
    assert run(*validate, cwd=released).returncode != 0


def test_the_crate_passes_the_validator(released, tmp_path):
    program, cache, report = python("CRATE_PYTHON"), tmp_path / "cache", tmp_path / "report.json"
    assert (filled := run(program, "-c", FILL_CACHE, cache)).returncode == 0, filled.stderr

    def issues():
        options = ["--offline", "--cache-path", cache, "--profile-identifier", "ro-crate-1.1", "--no-paging"]
        options += ["--output-format", "json", "--output-file", report]
        done = run(program.with_name("rocrate-validator"), "-y", "validate", *options, released)
        assert report.exists(), done.stdout + done.stderr
        result = json.loads(report.read_text())
        assert result["passed"] == (not result["issues"])
        return [issue["message"] for issue in result["issues"]]

    assert issues() == []
    path = released / "ro-crate-metadata.json"
    path.write_text(path.read_text().replace("datePublished", "dateCreated"))
    assert "datePublished" in " ".join(issues())


def test_every_page_opens_from_the_disk_with_no_network(released):
    if not PROGRAM:
        pytest.skip("Install chromium.")
    with sync_playwright() as playwright:
        browser = Browser(playwright.chromium.launch(executable_path=PROGRAM, args=_OFFLINE), None)
        for path in released.rglob("*.html"):
            page = browser.open(path.as_uri(), offline=True)
            assert page.evaluate("getComputedStyle(document.querySelector('nav')).display") == "flex"
            drawn = page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)")
            assert drawn == [True] * (4 if path.name == "index.html" else 0)
            assert browser.errors == []
            browser.audit(page)
            browser.errors.clear()  # The audit asks for the stylesheet by script, which the pages forbid.
        browser.program.close()
