"""Trying a transfer again, for as long as it gets anywhere."""

from collections.abc import Callable, Sequence

from tenacity import RetryCallState, Retrying, retry_if_exception


def while_advancing(
    *, reached: Callable[[], int], pauses: Sequence[float], may_pass: Callable[[BaseException], bool]
) -> Retrying:
    """Wait each of `pauses` in turn after errors that `may_pass`, and then raise the last.

    A try that has `reached` further than any before it starts the list again.
    """
    furthest, paused = reached(), 0

    def count(state: RetryCallState) -> None:
        nonlocal furthest, paused
        paused = 1 if reached() > furthest else paused + 1
        furthest = max(furthest, reached())

    return Retrying(
        retry=retry_if_exception(may_pass),
        after=count,
        wait=lambda state: pauses[paused - 1] if paused <= len(pauses) else 0,
        stop=lambda state: paused > len(pauses),
        reraise=True,
    )
