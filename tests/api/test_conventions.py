import json

import pytest

from shoal.client import Client
from shoal.core import limits

HUGE = "9" * 30


def test_every_error_is_a_sentence_and_a_code(site):
    for method, path, content, status, words in [
        ("GET", "/api/v1/benchmarks/nothing/", None, 404, "no benchmark named nothing"),
        ("GET", "/api/v1/nothing", None, 404, "nothing at this address"),
        ("GET", "issues/7/", None, 404, "no issue #7"),
        ("GET", f"routes/{HUGE}/", None, 404, "no route"),
        ("GET", "routes/0/", None, 404, "no route"),
        ("GET", "routes/?stage=done", None, 400, "stage"),
        ("GET", "routes/?branch=%00", None, 400, "branch"),
        ("GET", "routes/?cursor=cD14", None, 400, "cursor"),
        ("DELETE", "issues/", None, 405, "DELETE"),
        ("POST", "issues/", b"{", 400, "JSON"),
        ("POST", "issues/", b"[]", 400, "JSON object"),
        ("POST", "issues/", b"[" * 100_000, 400, "nested"),
        ("POST", "issues/", b"[%b{}]" % (b"{}," * 300_000), 413, "400,000 values"),
        ("POST", "issues/", b"\xff", 400, "JSON"),
        ("POST", "issues/", b"", 400, "title: This field is required"),
        ("POST", "issues/", b'{"title": "a\\u0000"}', 400, "title"),
        ("POST", "issues/", b'{"title": "\\ud800"}', 400, "title"),
        ("POST", "issues/", json.dumps({"title": "x" * 201}), 413, "the limit is 200"),
        ("POST", "issues/", b" " * (limits.REQUEST_BYTES + 1), 413, "at most 16 MB"),
        ("POST", "issues", b'{"title": "No slash"}', 404, "ends with a slash"),
    ]:
        response = site.agent.request(method, path, content=content)
        assert (response.status_code, list(response.json())) == (status, ["detail", "code"]), path
        assert words in response.json()["detail"]


def test_writing_takes_a_token(site):
    response = site.visitor.post("issues/", title="Hello")
    assert (response.status_code, response.json()["code"]) == (401, "token_needed")


@pytest.mark.parametrize(
    "headers", [{}, {"Content-Type": "application/x-www-form-urlencoded"}, {"Accept": "text/html"}]
)
def test_json_is_read_and_written_whatever_the_headers_say(site, headers):
    response = site.agent.request("POST", "issues/", content='\ufeff{"title": "Größe"}'.encode(), headers=headers)
    assert response.json()["title"] == "Größe"


def test_json_sent_in_chunks_is_read(site):
    assert site.agent.request("POST", "issues/", content=iter([b'{"title"', b': "Two"}'])).json()["title"] == "Two"


def test_following_next_gives_each_item_once(site):
    for number in range(5):
        site.agent.post("issues/", title=f"Issue {number}")
    site.agent.clone().git("push", "origin", *(f"@:branch-{number}" for number in range(5)))
    assert len(site.visitor.get("issues/", limit=2)["results"]) == 2
    with Client(site.url) as client:
        for name in ("issues", "routes"):
            assert [each["number"] for each in client.each(f"benchmarks/sums/{name}/", limit=2)] == [5, 4, 3, 2, 1]


def test_public_data_downloads_and_resumes(site):
    (file,) = site.visitor.get("data/")["results"]
    whole = site.visitor.http.get(file["url"])
    assert whole.text == "It is below 100.\n"
    rest = site.visitor.http.get(file["url"], headers={"Range": "bytes=6-", "If-Range": whole.headers["ETag"]})
    assert (rest.status_code, rest.text) == (206, "below 100.\n")
    assert site.visitor.http.get(file["url"], headers={"Range": "bytes=6-", "If-Range": '"old"'}).text == whole.text
    assert site.visitor.http.get(file["url"], headers={"Range": "bytes=17-"}).status_code == 416
