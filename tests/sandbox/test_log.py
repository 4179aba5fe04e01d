import re

import pytest

from shoal.sandbox.log import Log

TEXT = b"".join(b"%d," % number for number in range(1000))


def collect(text, limit, chunk):
    log = Log(limit)
    streamed = b"".join(log.add(text[start : start + chunk]) for start in range(0, len(text), chunk))
    assert log.content().startswith(streamed)
    assert len(log.content()) <= limit
    return log.content()


@pytest.mark.parametrize("chunk", [1, 7, 5000])
@pytest.mark.parametrize("limit", [1, 30, 400])
def test_a_log_that_just_fits_is_whole(limit, chunk):
    assert collect(TEXT[:limit], limit, chunk) == TEXT[:limit]


@pytest.mark.parametrize("chunk", [1, 7, 5000])
@pytest.mark.parametrize("size", [401, len(TEXT)])
def test_the_marker_counts_what_was_left_out(size, chunk):
    head, count, tail = re.split(
        rb"\n\[\.\.\. (\d+) bytes of log left out \.\.\.\]\n", collect(TEXT[:size], 400, chunk)
    )
    assert (head, tail) == (TEXT[: len(head)], TEXT[size - 100 : size])
    assert len(head) + int(count) + len(tail) == size
