"""All that a site shows of what it stores, in a form that can be compared across releases."""

import hashlib
import json
import tempfile

from tests.support.users import Clone

# Judgements and wording that each release works out afresh when it is asked.
_NOT_STORED = {"caveat", "tied", "leads", "versus_main"}


def addresses(user, slug):
    base = f"/api/v1/benchmarks/{slug}/"
    lists = ["leaderboard", "verifiers", "data", "assets", "maintainers", "adoptions", "main", "card"]
    found = [base, *(f"{base}{name}/" for name in lists)]
    for issue in user.get(f"{base}issues/")["results"]:
        found += [f"{base}issues/{issue['number']}/{rest}" for rest in ("", "comments/")]
    for route in user.get(f"{base}routes/")["results"]:
        found += [f"{base}routes/{route['number']}/{rest}" for rest in ("", "merges/", "pull-request/comments/")]
    for check in user.get(f"{base}checks/")["results"]:
        found += [f"{base}checks/{check['id']}/{rest}" for rest in ("", "hidden/", "receipt/")]
    for job in user.get(f"{base}jobs/")["results"]:
        outputs = user.get(page := f"{base}jobs/{job['id']}/")["outputs"]
        found += [page, f"{page}log/", *(f"{page}outputs/{output['name']}" for output in outputs)]
    found += [f"{base}data/{file['name']}" for file in user.get(f"{base}data/")["results"]]
    return found + [f"{base}assets/{asset['name']}/" for asset in user.get(f"{base}assets/")["results"]]


def answer(user, address):
    """JSON with the server's own address left out, or else the digest of a download."""
    response = user.request("GET", address)
    assert response.status_code == 200, (address, response.text)
    if response.headers["Content-Type"].startswith("application/json"):
        return json.loads(response.text.replace(user.url, ""))
    return hashlib.sha256(response.content).hexdigest()


def history(user, slug):
    """Each branch, and each commit with its tree, from a clone that git has found sound."""
    with tempfile.TemporaryDirectory() as folder:
        clone = Clone(folder, user.name)
        clone.git("clone", "--mirror", f"{user.url}/b/{slug}.git", ".")
        clone.git("fsck", "--strict")
        return sorted([*clone.git("show-ref").splitlines(), *clone.git("log", "--all", "--format=%H %T").splitlines()])


def losses(old, new, where=""):
    """What `old` holds and `new` does not. A later release may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            loss
            for key in old.keys() - _NOT_STORED
            for loss in losses(old[key], new.get(key, "nothing"), f"{where} {key}")
        ]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [loss for place, each in enumerate(old) for loss in losses(each, new[place], f"{where} {place}")]
    return [] if old == new else [f"{where}: {old!r} became {new!r}"]
