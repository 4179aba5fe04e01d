import gzip
import random

import pytest

from shoal.authoring.preparing.download import download
from tests.authoring.preparing.file_server import serving
from verifiers.errors import BenchmarkError

CONTENT = random.Random(0).randbytes(10_000)
OTHER = random.Random(1).randbytes(10_000)


@pytest.fixture
def server():
    with serving({"a.bin": CONTENT}) as server:
        yield server


@pytest.fixture
def fetch(server, tmp_path):
    def fetch(name="a.bin", progress=lambda *report: None):
        download(server.url + name, tmp_path / "a.bin", progress)
        return (tmp_path / "a.bin").read_bytes()

    return fetch


@pytest.fixture
def interrupted(server, fetch):
    """An earlier run gave up after 4,000 bytes."""
    server.script = [{"cut": 4000}, *[{"status": 503}] * 3]
    with pytest.raises(BenchmarkError, match=r"503 Service Unavailable\. Run the command again"):
        fetch()
    server.asked.clear()


def ranges(server):
    return [asked for _, asked in server.asked]


def test_progress_runs_from_nothing_to_the_full_size(fetch):
    reports = []
    assert fetch(progress=lambda *report: reports.append(report)) == CONTENT
    assert (reports[0], reports[-1]) == (("a.bin", 0, 10_000), ("a.bin", 10_000, 10_000))


@pytest.mark.parametrize("header", ["ETag", "Last-Modified"])
def test_a_connection_may_break_any_number_of_times_while_bytes_arrive(server, fetch, header):
    server.version_header = header
    server.script = [{"cut": 1500}] * 6
    assert fetch() == CONTENT
    assert ranges(server) == [None, *(f"bytes={1500 * n}-" for n in range(1, 7))]


def test_a_later_run_carries_on(server, fetch, interrupted):
    assert fetch() == CONTENT
    assert ranges(server) == ["bytes=4000-"]


def test_a_server_that_ignores_ranges_sends_the_file_afresh(server, fetch, interrupted):
    server.honours_range = False
    assert fetch() == CONTENT


@pytest.mark.parametrize("honours_if_range", [True, False])
@pytest.mark.parametrize("size", [10_000, 4000, 100])
def test_two_versions_of_a_file_are_never_joined(server, fetch, interrupted, honours_if_range, size):
    server.honours_if_range = honours_if_range
    server.files["a.bin"] = OTHER[:size]
    assert fetch() == OTHER[:size]


def test_bytes_from_another_address_are_not_carried_on(server, fetch, interrupted):
    server.files["b.bin"] = OTHER
    assert fetch("b.bin") == OTHER
    assert ranges(server) == [None]


@pytest.mark.parametrize("span", ["bytes 3000-8999/10000", "nonsense"])
def test_a_range_other_than_the_one_asked_for_is_dropped(server, fetch, interrupted, span):
    server.script = [{"headers": {"Content-Range": span}}]
    assert fetch() == CONTENT
    assert ranges(server) == ["bytes=4000-", None]


def test_a_whole_file_is_confirmed_and_not_sent_again(server, fetch):
    fetch()
    assert fetch() == CONTENT
    assert ranges(server) == [None, "bytes=10000-"]


@pytest.mark.parametrize("headers", [{}, {"ETag": 'W/"weak"'}])
def test_a_file_without_a_firm_version_starts_over(server, fetch, headers):
    server.version_header = None
    server.script = [{"cut": 4000, "headers": headers}]
    assert fetch() == CONTENT
    assert ranges(server) == [None, None]


def test_an_answer_that_is_compressed_unasked_is_unpacked(server, fetch):
    server.files["a.bin"] = gzip.compress(CONTENT)
    server.script = [{"cut": 4000, "headers": {"Content-Encoding": "gzip"}}, {"headers": {"Content-Encoding": "gzip"}}]
    assert fetch() == CONTENT
    assert ranges(server) == [None, None]


def test_redirects_are_followed(server, fetch):
    server.script = [{"status": 302, "headers": {"Location": "/a.bin"}}]
    assert fetch("moved.bin") == CONTENT


def test_a_server_that_always_breaks_at_the_same_place_is_given_up(server, fetch):
    server.honours_range = False
    server.script = [{"cut": 4000}] * 10
    with pytest.raises(BenchmarkError, match="Run the command again"):
        fetch()
    assert len(server.asked) == 4


def test_a_missing_file_is_asked_for_once_and_named(server, fetch):
    with pytest.raises(BenchmarkError, match=r"/b\.bin: the server answered 404 Not Found.*--from"):
        fetch("b.bin")
    assert len(server.asked) == 1


def test_a_malformed_address_is_named(tmp_path):
    with pytest.raises(BenchmarkError, match=r"127\.0\.0\.1:port/a\.bin.*Check the address"):
        download("http://127.0.0.1:port/a.bin", tmp_path / "a.bin", lambda *report: None)
