"""Requests to one server, and its refusals as exceptions."""

import os
from collections.abc import Iterator
from typing import Any, Self

import httpx


class ShoalError(Exception):
    """`status` is None where the server gave no answer."""

    def __init__(self, detail: str, *, code: str = "error", status: int | None = None) -> None:
        super().__init__(detail)
        self.detail, self.code, self.status = detail, code, status


class Client:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.strip().rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise ShoalError(f"The server's address must start with http:// or https://, and {url!r} does not.")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise ShoalError("The token holds characters that no token has. Copy it again.")
        # Publishing measures the controls before it answers, which takes as long as the key is large.
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=httpx.Timeout(900, connect=10)
        )

    @classmethod
    def from_environment(cls) -> Self:
        if not os.environ.get("SHOAL_URL"):
            raise ShoalError("Set SHOAL_URL to the server's address, and SHOAL_TOKEN to your token.")
        return cls(os.environ["SHOAL_URL"], os.environ.get("SHOAL_TOKEN"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> Any:
        """`path` is relative to /api/v1/, or to the server if it starts with a slash. Returns the answer's JSON."""
        try:
            url = self.url + (path if path.startswith("/") else f"/api/v1/{path}")
            response = self._http.request(method, url, **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ShoalError(f"Could not reach {self.url}: {error}", code="unreachable") from error
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        try:
            document = response.json()
            if response.is_success:
                return document
            raise ShoalError(document["detail"], code=document["code"], status=response.status_code)
        except (ValueError, KeyError, TypeError):
            detail = f"{self.url} answered {response.status_code}, and not as Shoal does. Is that the server's address?"
            raise ShoalError(detail, status=response.status_code) from None

    def get(self, path: str, **params: Any) -> Any:
        return self.request("GET", path, params=params)

    def post(self, path: str, **body: Any) -> Any:
        return self.request("POST", path, json=body)

    def each(self, path: str, **params: Any) -> Iterator[Any]:
        """Every item of a list, across its pages."""
        page = self.get(path, **params)
        yield from page["results"]
        while page["next"]:
            page = self.get(path, **httpx.URL(page["next"]).params)
            yield from page["results"]
