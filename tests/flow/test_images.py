"""Routes that name an image, on the server's own worker and on a runner."""

import pytest

from shoal.apps.jobs.models import Job
from shoal.core import limits
from shoal.flow import work
from shoal.runner.images import unpacking
from tests.support.images import Built, busybox, digest_of, member, require_tools, serving, tar
from tests.support.runners import ByHand

RUN = 'test -e /usr/bin/env || echo "$ANSWER" > "$SHOAL_OUTPUT/answer.txt"'


def answering(number):
    return Built(busybox(), env=["PATH=/bin", f"ANSWER={number}"])


def naming(image, **files):
    return {"shoal.toml": f'image = "{image}"', "run.sh": RUN, **files}


def job_of(site, branch):
    return site.visitor.get(f"jobs/{site.agent.route(branch)['job']['id']}/")


@pytest.fixture
def registry(settings):
    require_tools()
    with serving() as served:
        settings.IMAGE_REGISTRIES = [served.host]
        yield served


def test_a_tag_is_pinned_when_first_used_and_the_receipt_names_it(site, registry, needs_sandbox):
    name, digest = f"{registry.host}/lab/tiny:1", registry.put("1", answering(60))
    site.checked("first", naming(name, **{"requirements.txt": "no-such-package"}))
    registry.put("1", answering(70))
    registry.asked.clear()
    site.checked("second", naming(name))

    checks = [site.agent.route(branch)["check"] for branch in ("first", "second")]
    assert ([check["score"] for check in checks], registry.asked) == ([90, 90], [])
    receipt = site.visitor.get(f"checks/{checks[1]['id']}/receipt/")["job"]
    assert (receipt["image"], receipt["image_digest"]) == (name, digest)
    assert "numpy" not in receipt["versions"]
    assert digest in site.visitor.http.get(job_of(site, "second")["url"]).text
    assert site.visitor.get("pins/")["results"] == [{"reference": name, "digest": digest}]


def test_a_refused_image_is_the_routes_fault_on_any_machine(site, monkeypatch, needs_sandbox):
    monkeypatch.setattr(unpacking, "TOOLS", ("no-such-tool",))
    refusals = {
        "127.0.0.1:1/lab/tiny": "takes images from no registry",
        "asset:absent": "no such asset",
        "data:absent": "public data has no such file",
        "/etc/passwd": "only `shoal run` takes",
        "two words": "names no image",
    }
    for number, (name, words) in enumerate(refusals.items()):
        site.checked(f"try-{number}", naming(name))
        job = job_of(site, f"try-{number}")
        assert (job["fault"], words in job["message"]) == ("route", True), job


def test_a_registry_that_is_down_is_not_the_routes_fault(site, registry, needs_sandbox):
    registry.down = True
    site.agent.push("try", naming(f"{registry.host}/tiny"))
    work.run_next_job()
    job = job_of(site, "try")
    assert (job["state"], job["fault"]) == ("queued", None)


def test_a_runner_gets_the_image_from_the_site_if_it_can_run_one(site, registry, monkeypatch):
    monkeypatch.setattr(unpacking, "TOOLS", ("no-such-tool",))
    monkeypatch.setattr(limits, "IMAGES_PER_PERSON", 1)
    digest = registry.put("1", image := Built(tar(member("a")), machine="amd64"))
    registry.put("2", Built(tar(member("b")), machine="amd64"))
    site.agent.push("try", naming(f"{registry.host}/tiny:1"))
    assert not work.run_next_job()
    assert ByHand.added(site, "plain").take() is None
    assert "skopeo and umoci" in job_of(site, "try")["waiting"]["sentence"]

    box = ByHand.added(site, by=site.owner, own=True, images=True)

    def ask(lease):
        while True:
            answer = box.request("GET", "job/image/?architecture=amd64", lease["token"]).json()
            if any(answer.values()):
                return answer

    given = ask(lease := box.take())["image"]
    path = f"job/files/{given['archive']['digest']}/"
    archive = box.request("GET", path, lease["token"]).content
    assert (given["digest"], given["archive"]["digest"]) == (digest, digest_of(archive))
    assert image.config in archive
    assert Job.objects.get(id=lease["order"]["job"]).image_digest == digest

    site.agent.push("another", naming(f"{registry.host}/tiny:2"))
    assert "that one person's may" in ask(other := box.take())["problem"]
    assert box.request("GET", path, other["token"]).status_code == 404
