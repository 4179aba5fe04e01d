"""Has a released Shoal write a small site on each database, and keeps that with all that it then showed.

    .venv/bin/python -m tests.upgrade.freeze RELEASE/.venv/bin/shoal tests/upgrade/format-N.tar.xz

The accounts are scripted and the screen is simulated. Their tokens open nothing but copies of these sites.
"""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

from tests.authoring.making import lab
from tests.support import process, services, sums
from tests.support.users import PASSWORD, User, until
from tests.upgrade import reading

SLUGS = ("sums", "screen")


def write_benchmarks(shoal, folder):
    sums.write(folder / "sums", sums.FILES)
    screen = lab.saved(lab.screen(["ctrl", *"ABCDEFGHIJKL"], lines=("x",), cells=10), shoal.folder)
    shoal.run("benchmark", "new", screen, folder / "screen", "--split", "perturbations", "--normalise")


def tell_the_story(shoal, benchmarks):
    admin, other = shoal.add_user("admin", "sums", "--admin"), shoal.add_user("other", "sums")
    visitor = shoal.user("owner", None, "sums")
    visitor.submit("/signup/", name="owner", password=PASSWORD, repeated=PASSWORD)
    made = visitor.submit("/settings/", action="agent", name="agent").text
    agent = shoal.user("agent", re.search("shoal_[0-9a-f]{64}", made)[0], "sums")
    revoked = other.post("/api/v1/tokens/", name="Lost").json()
    assert other.request("DELETE", f"/api/v1/tokens/{revoked['id']}/").status_code == 204
    for slug in SLUGS:
        shoal.publish(benchmarks / slug, admin)

    def checked(user, branch, files, *options):
        clone = user.clone()
        clone.commit(files)
        clone.git("push", *options, "origin", f"HEAD:refs/heads/{branch}")
        user.finished(branch)
        return clone

    def done(response):
        assert response.is_success, response.text

    done(agent.post("issues/", title="Add more", body="Perhaps $20$, or 二十."))
    done(agent.post("issues/1/claim/"))
    done(other.post("issues/1/comments/", body="Try it."))
    checked(agent, "1-twenty", {"b.txt": "20\n"})
    done(agent.post("routes/1/pull-request/", title="Twenty", body="It is closer."))
    done(admin.post("routes/1/pull-request/comments/", body="Good."))
    done(admin.adopt("1-twenty"))
    checked(agent, "best", {"c.txt": "35\n"})
    checked(other, "same-answer", {"d.txt": "35\n"})
    checked(other, "far", {"c.txt": "300\n"})
    checked(other, "words", {"c.txt": "many\n"})
    checked(other, "crashes", {"run.sh": "echo Broken; exit 3\n"})
    checked(agent, "deleted", {"c.txt": "1\n"}).git("push", "origin", ":deleted")
    cheat = checked(other, "cheat", {"c.txt": "30\n"})
    done(admin.post(f"routes/{admin.route('cheat')['number']}/disqualification/", reason="It read the key."))
    cheat.git("push", "origin", "HEAD:refs/heads/cheat-again")
    checked(agent, "saved", {"c.txt": "38\n"}, "-o", "no-job")
    checked(agent, "uploaded", {"notes.md": "On a GPU.\n"}, "-o", "no-job")
    route, files = agent.route("uploaded"), [{"name": "answer.txt", "digest": agent.upload(b"58\n")}]
    done(agent.post(f"routes/{route['number']}/outputs/", head=route["head"], files=files))
    done(agent.post("routes/2/explore/", command='ls > "$SHOAL_OUTPUT/files.txt"'))
    weights = {"filename": "w.bin", "digest": agent.upload(b"\0\1\2"), "source": "Simulated", "licence": "CC0"}
    done(agent.post("assets/", name="weights", **weights))
    starter = (benchmarks / "screen/starter/run.py").read_text()
    checked(shoal.user("agent", agent.token, "screen"), "noted", {"run.py": f"{starter}print('Done.')\n"})
    for slug in SLUGS:
        reader = shoal.user("admin", admin.token, slug)
        until(lambda reader=reader: is_at_rest(reader))
    return {"admin": admin.token, "other": other.token, "agent": agent.token}, revoked["token"]


def is_at_rest(user):
    stages = [route["stage"] for route in (user.get("main/"), *user.get("routes/")["results"])]
    return "computing" not in stages and not {"queued", "running"} & {j["state"] for j in user.get("jobs/")["results"]}


def write_site(folder, benchmarks, **variables):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, process.Shoal(folder, **variables) as shoal:
        shoal.folder = Path(scratch)
        tokens, revoked = tell_the_story(shoal.start(), benchmarks)
        shoal.run("admin", "backup", folder / "backup")
        admin = User("admin", tokens["admin"], url=shoal.url, slug="", folder=shoal.folder)
        addresses = [address for slug in SLUGS for address in reading.addresses(admin, slug)]
        shown = {
            "tokens": tokens,
            "revoked": revoked,
            "answers": {address: reading.answer(admin, address) for address in addresses},
            "events": reading.answer(admin, "/activity.json?after=0&limit=500")["events"],
            "history": {slug: reading.history(admin, slug) for slug in SLUGS},
        }
    (folder / "shown.json").write_text(json.dumps(shown))
    for passing in ("queue", "scratch", "cache"):
        shutil.rmtree(shoal.home / passing, ignore_errors=True)


def main(release, archive):
    process.SHOAL = release
    # Out of this checkout, or the release's workers would import today's code.
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        folder = Path(name)
        write_benchmarks(process.Shoal(Path(scratch)), folder / "benchmarks")
        write_site(folder / "sqlite", folder / "benchmarks")
        with services.Postgres() as database:
            write_site(folder / "postgresql", folder / "benchmarks", DATABASE_URL=database.url)
            dump = [services.program("pg_dump"), "--no-owner", "--file", folder / "postgresql/database.sql"]
            subprocess.run([*dump, database.url], check=True)
        with tarfile.open(archive, "w:xz") as tar:
            tar.add(folder, ".")


if __name__ == "__main__":
    main(*(Path(each).absolute() for each in sys.argv[1:]))
