"""The key, the card and the scorer's own output reach maintainers only."""

import re

from django.urls import URLResolver, get_resolver

from shoal.benchmarks.models import VerifierFile
from shoal.checks.models import Check
from shoal.jobs.models import Job
from tests.support.sums import MARKER


def patterns(resolver, prefix="/"):
    for entry in resolver.url_patterns:
        if isinstance(entry, URLResolver):
            yield from patterns(entry, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


def every_address():
    """Each URL of the site, with each value that could lead to something hidden."""
    digest = VerifierFile.objects.get(path="evaluator/key.txt").digest
    numbers = {1, 2, 3, *Check.objects.values_list("id", flat=True), *Job.objects.values_list("id", flat=True)}
    names = ["key.txt", "evaluator/key.txt", "%2e%2e/evaluator/key.txt", "answer.txt", digest]
    values = {"slug": ["sums"], "int": numbers, "path": names, "str": [digest, "admin", "main"]}
    addresses = list(patterns(get_resolver()))
    while addresses:
        address = addresses.pop()
        if found := re.search(r"<(\w+):\w+>", address):
            addresses += [address.replace(found[0], str(value), 1) for value in values.get(found[1], ["main"])]
        else:
            yield address


def test_a_marker_planted_in_all_that_is_hidden_reaches_maintainers_alone(site):
    site.agent.post("issues/", title="Work")
    for branch, answer in (("1-good", "60"), ("invalid", "x"), ("crashes", "crash")):
        site.checked(branch, {"a.txt": answer})
    site.admin.adopt("1-good")
    addresses = list(every_address())

    def leaks(user):
        return {
            re.sub(r"checks/\d+", "checks/N", each) for each in addresses if MARKER in user.request("GET", each).text
        }

    assert leaks(site.owner.logged_in()) == set()
    assert leaks(site.admin.logged_in()) == {
        "/api/v1/benchmarks/sums/card/",
        "/api/v1/benchmarks/sums/checks/N/hidden/",
        "/b/sums/checks/N/",
        "/b/sums/maintainers/",
    }
    clone = site.visitor.clone()
    clone.git("fetch", "origin", "+refs/*:refs/all/*")
    assert MARKER not in clone.git("cat-file", "--batch-all-objects", "--batch")
