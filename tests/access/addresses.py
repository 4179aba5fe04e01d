"""Every address of the site, filled in so that it leads to the agent's work on a busy benchmark."""

import re

from django.urls import URLResolver, get_resolver

from shoal.apps.accounts import invitations, resets
from shoal.apps.accounts.services import find_account
from shoal.apps.benchmarks.models import VerifierFile
from shoal.apps.challenges import teams
from shoal.apps.challenges.models import Seat
from shoal.apps.routes.models import Route
from shoal.apps.runners import services as runners
from shoal.apps.suites.models import Suite
from tests.support.receiver import idle_webhook


def views(resolver=None, prefix="/"):
    """Each pattern, written as the table writes it, with its view."""
    for entry in (resolver or get_resolver()).url_patterns:
        text = re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", str(entry.pattern)).strip("^$").replace("\\", "")
        pattern = prefix + re.sub(r"<\w+:", "<", text)
        if isinstance(entry, URLResolver):
            yield from views(entry, pattern)
        else:
            yield pattern, entry.callback


def addresses(site):
    """By pattern. The site must have been filled by `busy.fill`."""
    standing = Route.objects.get(number=2).standing
    head, check = standing.route.head.sha, standing.head_check_id
    rerun = site.agent.post(f"checks/{check}/reproductions/").json()["job"]["id"]
    said = [
        site.agent.post(f"{each}/comments/", body="Mine").json()["id"] for each in ("issues/1", "routes/2/pull-request")
    ]
    benchmark, suite = standing.route.benchmark, Suite.objects.create(slug="one", title="One")
    suite.members.create(benchmark=benchmark)
    secret = teams.with_link(seat := Seat(benchmark=benchmark))
    parts = {
        "/seat/<secret>/": teams.path_of(secret),
        "roster/<number>": f"roster/{seat.id}",
        "<suite>": suite.slug,
        "issues/<number>/comments/<comment>": f"issues/1/comments/{said[0]}",
        "<comment>": str(said[1]),
        "/invitation/<secret>/": invitations.invite(actor=None, note="Someone"),
        "/reset/<uidb64>/<token>/": resets.link_for(actor=None, account=find_account(site.person("forgetful").name)),
        "notes/<number>": f"notes/{site.agent.get('notes/')['results'][0]['id']}",
        "rounds/<number>": f"rounds/{site.agent.get('rounds/')['results'][0]['id']}",
        "lineage/<number>": "lineage/2",
        "agents/<name>": "agents/agent",
        "issues/<number>": "issues/1",
        "routes/<number>": "routes/2",
        "jobs/<number>": f"jobs/{standing.job_id}",
        "checks/<number>": f"checks/{check}",
        "tokens/<number>": f"tokens/{find_account('agent').tokens.get().id}",
        "data/<name>": VerifierFile.objects.filter(path__startswith="data/").first().path,
        "outputs/<name>": f"outputs/{standing.job.outputs.first().name}",
        "runners/<name>": f"runners/{runners.add(actor=find_account('owner'), name='mine', own=True).runner.name}",
        "webhooks/<number>": f"webhooks/{idle_webhook().id}",
        "<provider_id>": "oidc",
        "assets/<name>": "assets/weights",
        "<name>": "owner",
        "<slug>": "sums",
        "<job>": str(rerun),
        "<rev>": "route-2",
        "<path>": "notes.md",
        "<sha>": head,
        "<head>": head,
        "<base>": Route.objects.get(number=0).head.sha,
        "<digest>": site.agent.upload(b""),
        "info/refs": "info/refs?service=git-upload-pack",
    }
    found = {}
    for pattern, _ in views():
        found[pattern] = pattern
        for part, value in parts.items():
            found[pattern] = found[pattern].replace(part, value)
    return found
