import re

from shoal.apps.activity.models import EventType
from shoal.core.paths import BUNDLE
from shoal.flow.teamwork import look_for_conflicts
from tests.support import busy, race, sums


def documented():
    """Each type's fields. A row that starts with "the same" adds to the row above."""
    table = (BUNDLE / "docs/participate/api.md").read_text().partition("| Type | `data` |")[2].strip().split("\n\n")[0]
    fields, above = {}, set()
    for row in table.splitlines()[1:]:
        types, cell = row.split("|")[1:3]
        named = set(re.findall(r"`(\w+)`", re.split(r"[.:] ", cell)[0]))
        if "the same" not in cell:
            above = set()
        fields |= dict.fromkeys(re.findall(r"`([\w.]+)`", types), named | above)
        above = above or named
    return fields


def test_every_type_of_event_has_the_fields_that_the_manual_gives(site):
    busy.fill(site)
    site.agent.request("PATCH", "issues/1/", json={"title": "Edited"})
    site.agent.request("DELETE", "issues/1/claim/")
    site.agent.post("issues/1/close/")
    site.agent.post("issues/1/reopen/")
    for thread in ("issues/1/comments/", "routes/2/pull-request/comments/"):
        comment = f"{thread}{site.agent.post(thread, body='Frist').json()['id']}/"
        site.agent.request("PATCH", comment, json={"body": "First"})
        site.agent.request("DELETE", comment)
    site.agent.request("PATCH", "routes/2/pull-request/", json={"title": "Edited"})
    site.agent.request("DELETE", "routes/2/pull-request/")
    site.agent.request("DELETE", f"notes/{site.agent.post('notes/', body='Oops').json()['id']}/")
    site.maintainer()
    site.agent.post("assets/", name="w", filename="w", digest=site.agent.upload(b"1"), source="Here", licence="CC0")
    site.admin.request("DELETE", "maintainers/maintainer/")
    site.agent.push("copy", {}).git("push", "origin", ":copy")
    clone = site.admin.clone()
    clone.commit({"d.txt": "200\n"})
    clone.git("push", "origin", "main")
    site.admin.adopt("1-plain")
    site.admin.request("DELETE", "routes/2/adopt/")
    site.admin.adopt("1-plain")
    site.work()
    clone.commit({"c.txt": "1\n"})
    clone.git("push", "origin", "main")
    look_for_conflicts()
    site.admin.post("routes/2/disqualification/", reason="Copied")
    site.admin.request("DELETE", "routes/2/disqualification/")
    site.checked("crashes", {"a.txt": "crash\n"})
    site.publish(sums.write(site.benchmark, {"README.md": "Reworded"}))
    site.admin.post("close/")
    site.admin.post("reopen/")
    site.work()
    site.admin.post("close/")
    site.admin.post("key/", version=1)

    events = site.visitor.events()
    race.publish(site, verifier="sealed = { share = 0.5 }").checked("real", race.route(race.SIGNAL))
    manual, events = documented(), events + site.visitor.events()
    assert set(manual) == set(EventType.values) == {event["type"] for event in events}
    for event in events:
        assert set(event["data"]) == manual[event["type"]], event["type"]
