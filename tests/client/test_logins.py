import pytest

from shoal.client import ShoalError, logins
from shoal.client.addresses import benchmark_of

A, B, C = "https://a.invalid", "https://b.invalid", "http://a.invalid"


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    for name in ("SHOAL_URL", "SHOAL_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    logins.save(A, "one", "saved-a")
    logins.save(B, "two", "saved-b")


def test_the_environments_token_comes_first_but_only_on_its_own_server(monkeypatch):
    monkeypatch.setenv("SHOAL_URL", "https://A.invalid:443/")
    monkeypatch.setenv("SHOAL_TOKEN", "fresh")
    assert [logins.token_for(server, named=True) for server in (A, B, C)] == ["fresh", "saved-b", None]


def test_a_token_saved_for_one_server_goes_to_no_other(monkeypatch):
    monkeypatch.setenv("SHOAL_TOKEN", "saved-a")
    assert [logins.token_for(server, named=True) for server in (A, B, C)] == ["saved-a", "saved-b", None]


def test_a_token_of_unknown_origin_goes_only_to_a_server_that_the_user_named(monkeypatch):
    monkeypatch.setenv("SHOAL_TOKEN", "fresh")
    assert logins.token_for(C, named=True) == "fresh"
    with pytest.raises(ShoalError, match=f"set SHOAL_URL={A}"):
        logins.token_for(A)


def test_a_checkout_never_borrows_another_accounts_login():
    assert (logins.token_for(A, "one"), logins.token_for(A, "two")) == ("saved-a", None)


@pytest.mark.parametrize("path", ["/b/x-1", "/b/x-1.git", "/b/x-1/agent.md", "/b/x-1/?q=a", "/api/v1/benchmarks/x-1/"])
def test_any_address_of_a_benchmark_names_it(path):
    assert benchmark_of(f" https://user:secret@a.invalid{path}\n") == (A, "x-1")
