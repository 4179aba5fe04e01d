import hashlib
import os
import re
import shutil

import pytest
import schemathesis
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from playwright.sync_api import expect, sync_playwright
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from shoal.api.views import reference
from shoal.apps.challenges.models import Seat
from shoal.apps.checks.models import Check
from shoal.apps.suites.models import Suite
from tests.support import busy
from tests.support.receiver import idle_webhook

# For each operation. Set EXAMPLES higher to search further.
EXAMPLES = int(os.environ.get("EXAMPLES", "4"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


def test_the_schema_is_valid_and_made_without_warnings(capsys):
    GENERATOR_STATS.reset()
    document = reference.document.__wrapped__()
    assert not GENERATOR_STATS, capsys.readouterr().err
    validate_schema(document)
    issues = document["paths"]["/api/v1/benchmarks/{slug}/issues/"]
    assert (issues["get"]["security"], issues["post"]["security"]) == ([{"token": []}, {}], [{"token": []}])
    assert [each["name"] for each in issues["post"]["parameters"]] == ["Idempotency-Key", "slug"]
    assert "/b/{slug}/activity.json" in document["paths"]


def test_a_malformed_cursor_or_limit_is_refused_by_name(site):
    for name, value in ("cursor", "é"), ("cursor", "x"), ("limit", "ten"), ("limit", "0"):
        refused = site.owner.request("GET", "/api/v1/agents/", params={name: value})
        assert (refused.status_code, refused.json()["detail"].partition(":")[0]) == (400, name)


def strict_schema(site):
    """The served schema, in which a field of an answer that it does not name is a mismatch too."""
    document = site.visitor.get("/api/v1/schema/")
    for name, shape in document["components"]["schemas"].items():
        if name.endswith("PullRequest") or not name.endswith("Request"):
            shape["additionalProperties"] = False
    return schemathesis.openapi.from_dict(document)


def real_rows(site):
    """Fill the site. Return what gives, for an operation, path parameters that name things which exist."""
    busy.fill(site)
    rerun = site.admin.post(f"checks/{Check.objects.latest('id').id}/reproductions/").json()["job"]["id"]
    site.work()
    route, check = site.visitor.get("routes/2/"), Check.objects.latest("id")
    numbers = {"issues": 1, "routes": 2, "jobs": check.job_id, "checks": check.id}
    numbers |= {name: site.visitor.get(f"{name}/")["results"][0]["id"] for name in ("notes", "rounds")}
    site.owner.request("PATCH", f"rounds/{numbers['rounds']}/", json={"published": True})
    numbers |= {"lineage": 2, "roster": Seat.objects.create(benchmark=check.benchmark).id}
    Suite.objects.create(slug="one", title="One").members.create(benchmark=check.benchmark)
    # The agent's token, so that the maintainer never revokes their own.
    numbers["tokens"] = site.agent.get("/api/v1/tokens/")["results"][0]["id"]
    numbers["webhooks"] = idle_webhook().id
    names = {"data": site.visitor.get("data/")["results"][0]["name"], "outputs": next(iter(check.outputs))}
    names["assets"] = "weights"
    rest = {"slug": "sums", "rev": "route-2", "path": "run.sh", "sha": route["head"], "name": "owner", "job": rerun}
    rest["comment"] = site.visitor.get("issues/1/comments/")["results"][0]["id"]
    rest["suite"] = "one"
    rest["digest"] = f"sha256:{hashlib.sha256().hexdigest()}"

    def of(operation):
        places = re.findall(r"(\w+)/\{(\w+)\}", operation.path.replace("{rev}/", "{rev}/rev/"))
        return {name: {"number": numbers, "name": names}.get(name, {}).get(at) or rest[name] for at, name in places}

    return of


def send(case, user):
    if isinstance(case.query, dict):
        case.query.pop("wait", None)
    headers = {"Authorization": f"Bearer {user.token}"} if user.token else {}
    return case.call_and_validate(base_url=user.url, headers=headers, checks=CHECKS, allow_redirects=False)


def fuzz(operation, real, site):
    valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @seed(1)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(valid | invalid, st.sampled_from([None, None, *real]))
    def run(case, made_up):
        case.path_parameters = real | {
            name: value for name, value in (case.path_parameters or {}).items() if name == made_up
        }
        if "/tokens/{" in operation.path:
            own = [token["id"] for token in site.admin.get("/api/v1/tokens/", limit=1)["results"]]
            if str(case.path_parameters["number"]) in map(str, own):
                case.path_parameters = real
        for user in site.visitor, site.admin:
            send(case, user)

    run()


def test_schemathesis_finds_no_server_error_and_no_mismatch(site, subtests):
    real = real_rows(site)
    operations = [result.ok() for result in strict_schema(site).get_all_operations()]
    reads = [operation for operation in operations if operation.method == "get"]
    # A closed benchmark refuses most writes, so closing it comes last.
    writes = sorted((each for each in operations if each not in reads), key=lambda each: "{slug}/close" in each.path)
    for operation in reads:
        with subtests.test(f"{operation.label}, plainly"):
            assert send(operation.Case(path_parameters=real(operation)), site.admin).status_code == (
                404
                if operation.path.endswith("/sealed/")
                else 409
                if re.search("/key/{|/results/", operation.path)
                else 200
            )
    for operation in reads + writes:
        with subtests.test(operation.label):
            fuzz(operation, real(operation), site)
    assert site.admin.get("/api/v1/me/")["name"] == "admin"


def test_answers_that_generated_requests_seldom_reach_match_the_schema(site):
    schema = strict_schema(site)

    def post(path, status, body=None, **parameters):
        operation = schema[f"/api/v1/benchmarks/{path}"]["POST"]
        case = operation.Case(path_parameters=parameters, **({"body": body} if body else {}))
        assert send(case, site.admin).status_code == status

    route = {"slug": "sums", "number": 1}
    head = site.checked("idea", {"b.txt": "30\n"}).head
    post("{slug}/routes/{number}/pull-request/", 201, {"title": "Take it"}, **route)
    post("{slug}/routes/{number}/adopt/", 201, {"head": head}, **route)
    post("{slug}/maintainers/", 201, {"name": "agent"}, slug="sums")
    site.checked("broken", {"run.sh": "exit 1\n"})
    post("{slug}/jobs/{number}/retry/", 202, slug="sums", number=site.agent.route("broken")["job"]["id"])
    post("{slug}/jobs/{number}/cancel/", 200, slug="sums", number=site.agent.route("broken")["job"]["id"])
    post("{slug}/routes/{number}/run/", 202, slug="sums", number=2)
    for path in "routes/", "jobs/", "leaderboard/", "now/", "briefing/":
        send(schema[f"/api/v1/benchmarks/{{slug}}/{path}"]["GET"].Case(path_parameters={"slug": "sums"}), site.visitor)
    post("", 200, {"files": [entry(path, site.benchmark) for path in site.benchmark.rglob("*") if path.is_file()]})


def entry(path, folder):
    digest = f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
    return {"path": str(path.relative_to(folder)), "digest": digest, "size": path.stat().st_size}


def test_the_reference_pages_work_with_nothing_but_this_server(empty_site):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("There is no chromium on PATH, so pages are not tested in a browser")
    errors, asked = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{empty_site.url}/api/v1/docs/")
        page.get_by_role("link", name="benchmarks", exact=True).click()
        page.get_by_text("All benchmarks", exact=True).click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"results": []', timeout=30_000)
        browser.close()
    assert errors == []
    assert [url for url in asked if not url.startswith((empty_site.url, "data:"))] == []
