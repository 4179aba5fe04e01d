"""Refusals. A service raises one with a sentence for the user; pages, the API and git each show it their own way."""


class Refusal(Exception):
    status = 400
    code = "invalid"

    def __init__(self, detail: str, *, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code


class NotAllowed(Refusal):
    status = 403
    code = "forbidden"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class TooLarge(Refusal):
    status = 413
    code = "too_large"


class TooManyRequests(Refusal):
    status = 429
    code = "rate_limited"

    def __init__(self, detail: str, seconds: int) -> None:
        super().__init__(f"{detail} Try again in {seconds} s.")
        self.seconds = seconds
