"""The guard is made of pure functions, so nothing here opens a connection or looks up a name."""

import ipaddress

import pytest

from shoal.apps.webhooks.addresses import Allowed, Forbidden, from_environment
from shoal.core.errors import Refusal

ALLOWED = Allowed(("https://hooks.example.org/lab/", "http://[::1]:9000"), (ipaddress.ip_network("10.1.0.0/16"),))


def test_an_address_under_a_prefix_is_allowed():
    for url in ("https://hooks.example.org/lab", "https://HOOKS.example.org:443/lab/a?b=/../c", "http://[::1]:9000/a"):
        assert ALLOWED.require_url(url).port in (443, 9000)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("http://hooks.example.org/lab/", "only to addresses under"),
        ("https://hooks.example.org:8443/lab/", "only to addresses under"),
        ("https://hooks.example.org:0/lab/", "only to addresses under"),
        ("https://hooks.example.org/laboratory", "only to addresses under"),
        ("https://hooks.example.org.example.com/lab/", "only to addresses under"),
        ("https://hooks.example.org@example.com/lab/", "no login"),
        ("https://hooks.example.org/lab/../admin", "no . or .."),
        ("https://hooks.example.org/lab/%2E%2e/admin", "no . or .."),
        ("https://hooks.example.org/lab/..;/admin", "no . or .."),
        ("https://hooks.example.org/lab/..%2fadmin", "no escaped"),
        ("https://hooks.example.org/lab/\\..\\admin", "with no space"),
        ("https://hooks.example.org/lab/\r\nHost: a", "with no space"),
        ("https://hooks.example.org:port/lab/", "cannot be read"),
        ("file:///lab/", "starts with https://"),
        ("", "1 to 1,000"),
    ],
)
def test_any_other_is_refused_with_the_reason(url, said):
    with pytest.raises(Refusal) as raised:
        ALLOWED.require_url(url)
    assert said in raised.value.detail


def test_a_name_must_lead_only_to_public_addresses_and_allowed_networks():
    ALLOWED.require_ips("hooks.example.org", ["93.184.215.14", "10.1.2.3", "::ffff:10.1.2.3"])
    ALLOWED.require_ips("::1", ["::1"])
    inner = ["127.0.0.1", "10.2.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "::1", "fd00::1"]
    for ip in [*inner, "::ffff:127.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::"]:
        with pytest.raises(Forbidden, match="neither public nor in SHOAL_WEBHOOK_NETWORKS"):
            ALLOWED.require_ips("hooks.example.org", ["93.184.215.14", ip])


def test_nothing_is_allowed_by_default_and_a_mistyped_setting_is_named(monkeypatch):
    with pytest.raises(Forbidden, match="sends no webhooks"):
        from_environment().require_url("https://hooks.example.org/")
    for value in ("hooks.example.org", "https://*.example.org", "https://hooks.example.org/?a"):
        monkeypatch.setenv("SHOAL_WEBHOOK_URLS", f"https://example.org, {value}")
        with pytest.raises(ValueError, match="Entry 2 of SHOAL_WEBHOOK_URLS"):
            from_environment()
    monkeypatch.setenv("SHOAL_WEBHOOK_URLS", "https://example.org")
    monkeypatch.setenv("SHOAL_WEBHOOK_NETWORKS", "lab")
    with pytest.raises(ValueError, match="SHOAL_WEBHOOK_NETWORKS"):
        from_environment()
