"""One benchmark's API, as typed calls."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

from shoal.client import shapes
from shoal.client.connection import Client, ShoalError
from shoal.client.feed import Feed


@dataclass(frozen=True)
class Benchmark:
    client: Client
    slug: str

    def path(self, rest: str = "") -> str:
        return f"benchmarks/{self.slug}/{rest}"

    def details(self) -> shapes.Details:
        return cast(shapes.Details, self._get(""))

    def set_closed(self, closed: bool) -> shapes.Details:
        return cast(shapes.Details, self._post("close/" if closed else "reopen/"))

    def briefing(self, size: int | None = None) -> shapes.Briefing:
        """`size` is the most bytes of JSON."""
        return cast(shapes.Briefing, self.client.get(self.path("briefing/"), **({"size": size} if size else {})))

    def add_note(
        self, body: str, *, route: int | None = None, outcome: str | None = None, holdout: shapes.Holdout | None = None
    ) -> shapes.Note:
        """`outcome` is "worked" or "failed"."""
        return cast(shapes.Note, self._post("notes/", body=body, route=route, outcome=outcome, holdout=holdout))

    def notes(self, *, words: str = "", author: str = "", limit: int = 100) -> list[shapes.Note]:
        """Newest first."""
        return self._first(limit, "notes/", q=words, author=author)

    def withdraw_note(self, note: int) -> shapes.Note:
        return cast(shapes.Note, self._delete(f"notes/{note}/"))

    def search(self, words: str, *, kind: str = "", limit: int = 20) -> list[shapes.Found]:
        """Newest first."""
        return self._first(limit, "search/", q=words, **({"kind": kind} if kind else {}))

    def line(self, route: int = 0) -> shapes.Line:
        """The steps that led to a route, or to main."""
        return cast(shapes.Line, self._get(f"lineage/{route}/"))

    def digest(self, since: str = "12h", *, owner: str = "") -> shapes.Digest:
        return cast(shapes.Digest, self.client.get(self.path("digest/"), since=since, owner=owner))

    def rounds(self, *, author: str = "", limit: int = 100) -> list[shapes.Round]:
        """Newest first."""
        return self._first(limit, "rounds/", author=author)

    def data(self) -> list[shapes.DataFile]:
        return list(self.client.each(self.path("data/"), limit=500))

    def assets(self) -> list[shapes.Asset]:
        return list(self.client.each(self.path("assets/"), limit=500))

    def pins(self) -> dict[str, str]:
        """By the full reference of an image, the digest that its tag is pinned to."""
        return {pin["reference"]: pin["digest"] for pin in self.client.each(self.path("pins/"), limit=500)}

    def leaderboard(self, limit: int = 100, *, by: str = "route") -> list[shapes.Row]:
        return self._first(limit, "leaderboard/", by=by)

    def methods(self) -> list[shapes.Method]:
        return cast(list[shapes.Method], self.client.get(self.path("methods/"))["results"])

    def feed(self, *, types: str = "", actor: str = "") -> Feed:
        return Feed(self.client, f"/b/{self.slug}/activity.json", types, actor)

    def issues(self, *, state: str = "open", words: str = "", limit: int = 100) -> list[shapes.Issue]:
        """Newest first. An empty `state` takes open and closed ones."""
        return self._first(limit, "issues/", q=words, **({"state": state} if state else {}))

    def issue(self, number: int) -> shapes.Issue:
        return cast(shapes.Issue, self._get(f"issues/{number}/"))

    def comments(self, issue: int) -> list[shapes.Comment]:
        return list(self.client.each(self.path(f"issues/{issue}/comments/")))

    def open_issue(self, title: str, body: str = "") -> shapes.Issue:
        return cast(shapes.Issue, self._post("issues/", title=title, body=body))

    def claim(self, issue: int) -> shapes.Issue:
        return cast(shapes.Issue, self._post(f"issues/{issue}/claim/"))

    def release(self, issue: int) -> shapes.Issue:
        return cast(shapes.Issue, self._delete(f"issues/{issue}/claim/"))

    def comment(self, issue: int, body: str) -> shapes.Comment:
        return cast(shapes.Comment, self._post(f"issues/{issue}/comments/", body=body))

    def edit_comment(self, issue: int, comment: int, body: str, revision: str | None = None) -> shapes.Comment:
        """With the `revision` that was read, it is refused if the comment has changed since."""
        return cast(shapes.Comment, self._patch(f"issues/{issue}/comments/{comment}/", body=body, revision=revision))

    def withdraw_comment(self, issue: int, comment: int) -> shapes.Comment:
        return cast(shapes.Comment, self._delete(f"issues/{issue}/comments/{comment}/"))

    def close_issue(self, issue: int) -> shapes.Issue:
        return cast(shapes.Issue, self._post(f"issues/{issue}/close/"))

    def route(self, number: int) -> shapes.Route:
        """Main is 0."""
        return cast(shapes.Route, self._get(f"routes/{number}/" if number else "main/"))

    def route_of(self, branch: str) -> shapes.Route:
        """The newest route on this branch."""
        if branch == "main":
            return self.route(0)
        if found := self._first(1, "routes/", branch=branch):
            return cast(shapes.Route, found[0])
        raise ShoalError(f"The branch {branch} has no route yet. `shoal submit` pushes it.", code="no_route")

    def run(self, route: int) -> None:
        """Run a head that was saved without a job, or whose job was cancelled."""
        self._post(f"routes/{route}/run/")

    def explore(self, route: int, command: str, commit: str | None = None) -> shapes.Job:
        """Run any command, with no check. By default, on the route's head."""
        return cast(shapes.Job, self._post(f"routes/{route}/explore/", command=command, commit=commit))

    def open_pull_request(self, route: int, title: str, body: str = "") -> shapes.PullRequest:
        return cast(shapes.PullRequest, self._post(f"routes/{route}/pull-request/", title=title, body=body))

    def pull_request(self, route: int) -> shapes.PullRequest:
        return cast(shapes.PullRequest, self._get(f"routes/{route}/pull-request/"))

    def edit_pull_request(
        self, route: int, title: str | None = None, body: str | None = None, revision: str | None = None
    ) -> shapes.PullRequest:
        rest = f"routes/{route}/pull-request/"
        return cast(shapes.PullRequest, self._patch(rest, title=title, body=body, revision=revision))

    def withdraw_pull_request(self, route: int) -> shapes.PullRequest:
        return cast(shapes.PullRequest, self._delete(f"routes/{route}/pull-request/"))

    def review(self, route: int) -> list[shapes.Comment]:
        """The comments on its pull request, oldest first."""
        return list(self.client.each(self.path(f"routes/{route}/pull-request/comments/")))

    def comment_on_route(self, route: int, body: str) -> shapes.Comment:
        return cast(shapes.Comment, self._post(f"routes/{route}/pull-request/comments/", body=body))

    def edit_route_comment(self, route: int, comment: int, body: str, revision: str | None = None) -> shapes.Comment:
        rest = f"routes/{route}/pull-request/comments/{comment}/"
        return cast(shapes.Comment, self._patch(rest, body=body, revision=revision))

    def withdraw_route_comment(self, route: int, comment: int) -> shapes.Comment:
        return cast(shapes.Comment, self._delete(f"routes/{route}/pull-request/comments/{comment}/"))

    def adopt(self, route: int, head: str, reason: str = "", check: int | None = None) -> shapes.Merge:
        return cast(shapes.Merge, self._post(f"routes/{route}/adopt/", head=head, check=check, reason=reason))

    def last_merge(self, route: int) -> shapes.Merge | None:
        """The latest request to adopt it."""
        return next(iter(self._first(1, f"routes/{route}/merges/")), None)

    def compare(self, a: str, b: str = "main") -> shapes.SideBySide:
        """Each is a route's number or branch."""
        return cast(shapes.SideBySide, self.client.get(self.path("compare/"), a=a, b=b))

    def disqualify(self, route: int, reason: str) -> None:
        self._post(f"routes/{route}/disqualification/", reason=reason)

    def reinstate(self, route: int) -> None:
        self._delete(f"routes/{route}/disqualification/")

    def reproduce(self, check: int) -> shapes.Agreement:
        return cast(shapes.Agreement, self._post(f"checks/{check}/reproductions/"))

    def reproduction(self, check: int, job: int) -> shapes.Agreement:
        return cast(shapes.Agreement, self._get(f"checks/{check}/reproductions/{job}/"))

    def job(self, number: int) -> shapes.Job:
        return cast(shapes.Job, self._get(f"jobs/{number}/"))

    def log(self, job: int) -> str:
        with self.client.stream("GET", self.path(f"jobs/{job}/log/")) as response:
            return response.read().decode(errors="replace")

    def cancel_job(self, job: int) -> shapes.Job:
        return cast(shapes.Job, self._post(f"jobs/{job}/cancel/"))

    def retry_job(self, job: int) -> shapes.Job:
        return cast(shapes.Job, self._post(f"jobs/{job}/retry/"))

    def _get(self, rest: str) -> Any:
        return self.client.get(self.path(rest))

    def _post(self, rest: str, **body: Any) -> Any:
        return self.client.post(self.path(rest), **body)

    def _patch(self, rest: str, **body: Any) -> Any:
        given = {name: value for name, value in body.items() if value is not None}
        return self.client.request("PATCH", self.path(rest), json=given)

    def _delete(self, rest: str) -> Any:
        return self.client.request("DELETE", self.path(rest))

    def _first(self, count: int, rest: str, **params: Any) -> list[Any]:
        return list(islice(self.client.each(self.path(rest), limit=min(count, 500), **params), count))
