"""A closed race with a released key, whose every text tries to be markup, and its snapshot."""

from shoal.cli.author.snapshot import markdown
from shoal.client import Benchmark, Client
from shoal.snapshots.metadata import Citation
from shoal.snapshots.writing import write
from tests.support import race, sums
from tests.support.race import LUCK, SIGNAL

TITLE = '1e3: <script>alert(1)</script> \\input{secret} "50% & $x_1$" #1 ~ é α 中'
BRANCH = "=1+1<img/src=x>$a_b$%#&{}--中"
CREDIT = "By [Us & *them*](https://example.org/a_b). <b>Bold</b> [Issues](/b/x/issues/)"


def play(site):
    race.publish(site, top=f"credit = '{CREDIT}'\n", verifier="sealed = { share = 0.5 }")
    toml = site.folder / "race/benchmark.toml"
    lines = [f"title = '{TITLE}'" if line.startswith("title") else line for line in toml.read_text().split("\n")]
    statement = "# Task\n\n<script>alert(2)</script> ![x](https://example.org/x.png) $x^2$"
    site.publish(sums.write(toml.parent, {"benchmark.toml": "\n".join(lines), "README.md": statement}))
    site.checked("good", race.route(SIGNAL))
    site.checked(BRANCH, race.route(0.5 * SIGNAL + 0.3 * LUCK), by=site.outsider)
    assert site.admin.post("close/").status_code == 200
    assert site.admin.post("key/", version=1).status_code == 200


def snapshot(site, folder, citation=Citation()):  # noqa: B008 - it is frozen.
    with Client(site.url) as client:
        write(Benchmark(client, site.admin.slug), folder, citation=citation, markdown=markdown)
    return folder
