"""The site does as the table says. Each request is made in a transaction that is rolled back."""

import ast
import inspect
import json
from itertools import product

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from shoal.apps.accounts.services import add_agent, find_account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.routes.models import Route
from shoal.git import transfer
from tests.access.addresses import addresses, views
from tests.access.table import ANYONE, FOR_JOBS, FOR_RUNNERS, PEOPLE, PUSHES, TABLE, WAYS_IN
from tests.support import busy
from tests.support.runners import ByHand

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
# Enough for every request to get past the check of its form, and short of what would change the repository.
FIELDS = {"title": "T", "body": "B", "reason": "R", "why": "R", "command": "true", "head": "0" * 40, "label": "L"}
FIELDS |= {
    "name": "newcomer",
    "account": "agent",
    "filename": "f",
    "digest": "d",
    "licence": "L",
    "source": "S",
    "runner": "mine",
    "url": "U",
    "agent": "agent",
    "number": 1,
    "version": 1,
    "ending": "failed",
    "published": False,
    "quota_share": 1,
}
# What is someone else's is not found, so that its existence does not show.
REFUSED_AS_MISSING = {("/api/v1/tokens/<number>/", "DELETE"), ("/settings/", "POST revoke")}
# The benchmark has no sealed part.
MISSING = ("/sealed/",)


class Role:
    """People bring both a login and a token, agents a token."""

    def __init__(self, role, name, token):
        self.client = Client(headers={"Accept": "text/html"} | ({"Authorization": f"Bearer {token}"} if token else {}))
        if role in PEOPLE:
            self.client.force_login(find_account(name))
        self.cookies = self.client.cookies.output(attrs=[], header="", sep=";")

    def send(self, request, address, content=None):
        method, _, action = request.partition(" ")
        self.client.cookies.clear()
        self.client.cookies.load(self.cookies)
        with transaction.atomic():
            if method == "GET":
                response = self.client.get(address)
            elif content or ".git/" in address:
                response = self.client.generic(method, address, content or b"0000")
            elif address.startswith("/api/"):
                body = "" if "sha256" in address else json.dumps(FIELDS | self.fields(address))
                response = self.client.generic(method, address, body, "application/json")
            elif method == "POST":
                response = self.client.post(address, FIELDS | self.fields(address) | {"action": action})
            else:
                response = self.client.generic(method, address)
            transaction.set_rollback(True)
        return response

    @staticmethod
    def fields(address):
        if address.endswith(("/maintainers/", "/admin/")):
            return {"name": "forgetful"}
        if address == "/settings/":
            return {"token": find_account("agent").tokens.get().id}
        if address.endswith(("/entry/", "/challenge/")):
            return {"route": 2}
        if address.endswith("/suites/"):
            return {"slug": "new", "benchmarks": ["sums"]}
        return {"files": [], "digests": []}


@pytest.fixture
def cast(site, settings):
    settings.RATE_LIMITS = False
    busy.fill(site)
    tokens = site.tokens | {"maintainer": site.maintainer().token, "visitor": None}
    for agent, owner in (("sibling", "owner"), ("stray", "admin")):
        tokens[agent] = add_agent(actor=find_account(owner), name=agent).secret
    names = {role: role for role in ANYONE} | {"author": "owner"}
    return {role: Role(role, name, tokens[name]) for role, name in names.items()}


def is_refusal(response):
    return response.status_code in (401, 403) or response.get("Location", "").startswith("/login/?next=")


def actions_of(view):
    """The names that a view passes to `act`."""
    calls = [node for node in ast.walk(ast.parse(inspect.getsource(view))) if isinstance(node, ast.Call)]
    return {keyword.arg for call in calls if getattr(call.func, "id", "") == "act" for keyword in call.keywords}


def test_the_table_has_every_address_method_and_action():
    assert {pattern for pattern, _ in views()} == set(TABLE)
    for pattern, view in views():
        if endpoint := getattr(view, "cls", None):
            assert set(TABLE[pattern]) == {method for method in METHODS if hasattr(endpoint, method.lower())}, pattern
        elif not hasattr(view, "view_class"):
            assert {each[5:] for each in TABLE[pattern] if " " in each} == actions_of(view), pattern


def test_everyone_may_do_what_the_table_says_and_no_more(site, cast, settings, monkeypatch):
    wrong, found = [], addresses(site)
    for pattern, address in found.items():
        for request, allowed in TABLE[pattern].items():
            admitted = set()
            for name, role in cast.items():
                if allowed == ANYONE and name in ("sibling", "stray"):  # They would only repeat `agent`.
                    admitted.add(name)
                    continue
                response = role.send(request, address)
                status = response.status_code
                if not is_refusal(response) and not (status == 404 and (pattern, request) in REFUSED_AS_MISSING):
                    admitted.add(name)
                    if status in (404, 405, 500) and not pattern.endswith(MISSING):
                        wrong.append(f"{request} {pattern}: {status} for {name}")
            if admitted != allowed:
                wrong.append(f"{request} {pattern}: wrong for {sorted(admitted ^ allowed)}")
        for method in set(METHODS) - set(TABLE[pattern]):
            with CaptureQueriesContext(connection) as queries:
                cast["admin"].send(method, address)
            writes = [each["sql"] for each in queries if each["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
            if any("presence" not in sql and "django_session" not in sql for sql in writes):
                wrong.append(f"{method} {pattern} is not listed, and writes")

    # Only the decision is of interest, and git could not be rolled back.
    monkeypatch.setattr(transfer, "receive_pack", lambda *arguments, **options: b"let through")
    head, main = (Route.objects.get(number=number).head.sha for number in (2, 0))
    updates = {
        "a new branch": ("0" * 40, head, "new"),
        "the agent's branch": (head, main, "1-plain"),
        "its deletion": (head, "0" * 40, "1-plain"),
        "main": (main, head, "main"),
    }
    for push, allowed in PUSHES.items():
        line = "{} {} refs/heads/{}\0report-status\n".format(*updates[push]).encode()
        content = b"%04x%s0000" % (len(line) + 4, line)
        answers = {name: role.send("POST", "/b/sums.git/git-receive-pack", content) for name, role in cast.items()}
        if {name for name, answer in answers.items() if b"let through" in answer.content} != allowed:
            wrong.append(f"Pushing {push}")

    box = ByHand.added(site)
    for token, own in ((box.token, FOR_RUNNERS), (box.take()["token"], FOR_JOBS)):
        machine = Role("machine", "", token)
        for (pattern, address), method in product(found.items(), METHODS):
            if is_refusal(machine.send(method, address)) == (pattern in own):
                wrong.append(f"{method} {pattern} with the token {token[:4]}")

    settings.REQUIRE_LOGIN, settings.SIGNUP = True, "invitation"
    for pattern, address in found.items():
        for method in METHODS:
            # A seat's link shows the ways to an account, and taking the seat needs one.
            is_open = pattern in WAYS_IN and (method, pattern) != ("POST", "/seat/<secret>/")
            if is_refusal(cast["visitor"].send(method, address)) == is_open:
                wrong.append(f"{method} {pattern} on a private site")
        if TABLE[pattern].get("GET") == ANYONE and pattern not in (*WAYS_IN, "/signup/"):
            response = cast["stray"].send("GET", address)
            shared = "private" not in response["Cache-Control"] or "Access-Control-Allow-Origin" in response
            if is_refusal(response) or shared:
                wrong.append(f"GET {pattern} with a token on a private site")
    assert wrong == []
    assert Benchmark.objects.get().repository.branches(["main", "1-plain"]) == {"main": main, "1-plain": head}
