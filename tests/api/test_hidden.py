"""The key, the card and the scorer's own output reach maintainers only."""

import re

import pytest
from django.urls import URLResolver, get_resolver

from shoal.apps.benchmarks.models import VerifierFile
from shoal.apps.checks.models import Check
from shoal.apps.jobs.models import Job
from shoal.authoring.calibration.report import Calibration, Finding, Interval, JudgedArm, Target
from tests.support import sums
from tests.support.sums import MARKER

pytestmark = pytest.mark.verifier_process

CALIBRATION = Calibration(
    gap=False,
    problems=[MARKER],
    arms=[JudgedArm(name=MARKER, skips=MARKER, standing="broken")],
    findings=[Finding(target=Target(name=MARKER, quantity="auroc"), arms={MARKER: Interval(value=1, low=0, high=1)})],
    unnecessary_steps=[MARKER],
    useless_checkpoints=[],
)
# The marker is an id and a label of the key, which also serves as the hidden list of rows.
GATE = {
    "benchmark.toml": f"""\
slug = "sums"
title = "A gate"
summary = "Find the planted gene."
job = {{ run = "cp a.txt $SHOAL_OUTPUT/answer.csv", outputs = ["answer.csv"] }}
criteria = [{{ name = "Finds it", quantity = "auroc", at_least = 0.9 }}]
arms = [{{ name = "{MARKER}", run = "sh arm.sh {MARKER}", skips = "{MARKER}" }}]
archived = [{{ outputs = "evaluator/{MARKER}.csv", verdict = "passed" }}]

[verifier]
kind = "table"
truth = "evaluator/key.txt"
rows = "evaluator/key.txt"
id = "gene"
quantities.auroc = {{ endpoint = "auroc", value = "score", target = "label", positive = "{MARKER}" }}
""",
    "CARD.md": "The marker is in the calibration.\n",
    "calibration.json": CALIBRATION.model_dump_json(),
    "evaluator/key.txt": f"gene,label\na,no\nb,no\n{MARKER},{MARKER}\n",
    "evaluator/arms/arm.sh": f"echo {MARKER}\n",
    f"evaluator/{MARKER}.csv": f"gene,score\na,0\nb,0\n{MARKER},1\n",
}


def patterns(resolver, prefix="/"):
    for entry in resolver.url_patterns:
        if isinstance(entry, URLResolver):
            yield from patterns(entry, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


def every_address():
    """Each URL of the site, with each value that could lead to something hidden."""
    digest = VerifierFile.objects.filter(path="evaluator/key.txt").latest("id").digest
    numbers = {1, 2, 3, *Check.objects.values_list("id", flat=True), *Job.objects.values_list("id", flat=True)}
    names = ["key.txt", "evaluator/key.txt", "%2e%2e/evaluator/key.txt", "answer.txt", "calibration.json", digest]
    values = {"slug": ["sums"], "int": numbers, "path": names, "str": [digest, "admin", "main"]}
    addresses = list(patterns(get_resolver()))
    while addresses:
        address = addresses.pop()
        if found := re.search(r"<(\w+):\w+>", address):
            addresses += [address.replace(found[0], str(value), 1) for value in values.get(found[1], ["main"])]
        else:
            yield address


def leaks(user, addresses):
    return {re.sub(r"checks/\d+", "checks/N", each) for each in addresses if MARKER in user.request("GET", each).text}


def all_objects(clone):
    clone.git("fetch", "origin", "+refs/*:refs/all/*")
    return clone.git("cat-file", "--batch-all-objects", "--batch")


def test_a_marker_planted_in_all_that_is_hidden_reaches_maintainers_alone(site):
    site.agent.post("issues/", title="Work")
    for branch, answer in (("1-good", "60"), ("invalid", "x"), ("crashes", "crash")):
        site.checked(branch, {"a.txt": answer})
    site.admin.adopt("1-good")
    addresses = list(every_address())
    assert leaks(site.owner.logged_in(), addresses) == set()
    assert leaks(site.admin.logged_in(), addresses) == {
        "/api/v1/benchmarks/sums/card/",
        "/api/v1/benchmarks/sums/checks/N/hidden/",
        "/b/sums/checks/N/",
        "/b/sums/maintainers/",
    }
    assert MARKER not in all_objects(site.visitor.clone())


def test_a_gates_key_arms_and_archive_reach_no_one_else(site):
    site.publish(sums.write(site.benchmark, GATE))
    answers = {"good": "a,0\nb,1\n" + f"{MARKER.lower()},2", "short": "a,0\nb,1"}
    for branch, rows in answers.items():
        site.checked(branch, {"a.txt": f"gene,score\n{rows}\n"})
    assert [site.agent.route(branch)["check"]["verdict"] for branch in answers] == ["passed", "invalid"]
    addresses = [*every_address(), "/b/sums/compare/?a=1&b=2", "/api/v1/benchmarks/sums/compare/?a=1&b=2"]
    assert leaks(site.owner.logged_in(), addresses) == set()
    assert leaks(site.admin.logged_in(), ["/b/sums/maintainers/"])
    assert MARKER not in all_objects(site.visitor.clone())
