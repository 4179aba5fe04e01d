"""A benchmark with something on every page."""

from tests.support import sums

PAGES = [
    "/",
    "/u/owner/",
    "",
    "activity/",
    "join/",
    "board/",
    "leaderboard/",
    "leaderboard/?sort=closeness&first=lower",
    "compare/?a=2",
    "composition/",
    "issues/",
    "issues/1/",
    "routes/",
    "routes/1/",
    "routes/2/",
    "notes/",
    "notes/{note}/",
    "search/?q=words",
    "lineage/",
    "digest/",
    "rounds/",
    "rounds/{round}/",
    "main/",
    "jobs/",
    "jobs/{job}/",
    "checks/{check}/",
    "assets/",
    "maintainers/",
    "code/",
    "history/route-2/",
]


def fill(site, words="Plain words", branch="plain"):
    """Route 1 is adopted and route 2 verified. Return the addresses of the pages."""
    toml = sums.FILES["benchmark.toml"] + f"\n[[references]]\nname = '''{words}'''\nquantities = {{ closeness = 75 }}\n"
    site.publish(sums.write(site.benchmark, {"benchmark.toml": toml, "README.md": words, "CARD.md": words}))
    site.agent.post("issues/", title=words, body=words)
    site.agent.post("issues/1/claim/")
    site.agent.post(
        "assets/", name="weights", filename="w.bin", digest=site.agent.upload(b"1"), source=words, licence=words
    )
    site.outsider.post("issues/1/comments/", body=words)
    site.checked(f"first-{branch}", {"b.txt": "30\n"})
    site.admin.adopt(f"first-{branch}", reason=words)
    script = "cat notes.md; " + sums.FILES["starter/run.sh"]
    site.agent.push(f"1-{branch}", {"c.txt": "20\n", "notes.md": words, "run.sh": script}, words)
    site.work()
    site.agent.post("routes/2/pull-request/", title=words, body=words)
    site.outsider.post("routes/2/pull-request/comments/", body=words)
    note = site.agent.post("notes/", body=words, route=2, outcome="failed").json()["id"]
    round = site.owner.post("rounds/", agent="agent", number=1, prompt=words).json()["id"]
    site.owner.post(f"rounds/{round}/end/", ending="failed", remark=words[:200], model=words[:200], transcript=words)
    route = site.visitor.get("routes/2/")
    return [page.format(job=route["job"]["id"], check=route["check"]["id"], note=note, round=round) for page in PAGES]
