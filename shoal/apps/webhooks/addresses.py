"""Where webhooks may go. The settings import this, so it imports no model."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from shoal.core import env_vars
from shoal.core.errors import Refusal

URL_CHARACTERS = 1000
_PORTS = {"https": 443, "http": 80}
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
# What servers read in different ways, so that a path could leave the prefix that it seems to be under.
_AMBIGUOUS = re.compile(r"/(\.|%2e){1,2}(/|;|%3b|$)|%2f|%5c|%25", re.IGNORECASE)
# These carry an IPv4 address, to which a gateway passes them on.
_TRANSLATED = tuple(map(ipaddress.ip_network, ("::/96", "64:ff9b::/96", "64:ff9b:1::/48", "2002::/16")))

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
Ip = ipaddress.IPv4Address | ipaddress.IPv6Address


class Forbidden(Refusal):
    code = "address_not_allowed"


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str

    def covers(self, other: "Address") -> bool:
        same_server = (self.scheme, self.host, self.port) == (other.scheme, other.host, other.port)
        return same_server and f"{other.path}/".startswith(f"{self.path.rstrip('/')}/")


@dataclass(frozen=True)
class Allowed:
    prefixes: tuple[str, ...] = ()
    # Not public, and yet a host's name may lead there.
    networks: tuple[Network, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.prefixes)

    def require_url(self, url: str) -> Address:
        if not self:
            raise Forbidden("This site sends no webhooks. An admin allows addresses with SHOAL_WEBHOOK_URLS.")
        address = parse(url)
        if not any(parse(prefix).covers(address) for prefix in self.prefixes):
            raise Forbidden(f"This site sends webhooks only to addresses under {', '.join(self.prefixes)}.")
        return address

    def require_ips(self, host: str, found: Iterable[str]) -> None:
        """Whoever runs a name's DNS could point it into the site's own network. An allowed IP address means itself."""
        if _ip(host):
            return
        for text in found:
            ip: Ip = ipaddress.ip_address(text)
            ip = getattr(ip, "ipv4_mapped", None) or ip
            is_public = ip.is_global and not ip.is_multicast and not any(ip in each for each in _TRANSLATED)
            if not is_public and not any(ip in network for network in self.networks):
                raise Forbidden(f"{host} leads to {ip}, which is neither public nor in SHOAL_WEBHOOK_NETWORKS.")


def from_environment() -> Allowed:
    prefixes = env_vars.text("SHOAL_WEBHOOK_URLS").replace(",", " ").split()
    for place, prefix in enumerate(prefixes, 1):
        try:
            parse(prefix)
            if "?" in prefix:
                raise Refusal("A prefix has no query.")
        except Refusal as refusal:
            raise ValueError(f"Entry {place} of SHOAL_WEBHOOK_URLS is refused. {refusal.detail}") from None
    try:
        networks = tuple(map(ipaddress.ip_network, env_vars.text("SHOAL_WEBHOOK_NETWORKS").replace(",", " ").split()))
    except ValueError as error:
        raise ValueError(f"SHOAL_WEBHOOK_NETWORKS takes networks such as 10.1.0.0/16: {error}") from None
    return Allowed(tuple(prefixes), networks)


def parse(url: str) -> Address:
    if len(url) > URL_CHARACTERS or not re.fullmatch(r"[!-~]+", url) or "\\" in url or "#" in url:
        raise Refusal(f"An address has 1 to {URL_CHARACTERS:,} ASCII characters, with no space, \\ or #.")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise Refusal("The address has a host or a port that cannot be read.") from None
    if parts.scheme not in _PORTS:
        raise Refusal("An address starts with https:// or http://.")
    if "@" in parts.netloc:
        raise Refusal("An address holds no login. The signature tells the receiver who is sending.")
    if not (_HOST.fullmatch(host) or _ip(host)):
        raise Refusal("An address names one host, with no *.")
    if _AMBIGUOUS.search(parts.path):
        raise Refusal("The path of an address has no . or .. in it, and no escaped /, \\ or %.")
    return Address(parts.scheme, host, _PORTS[parts.scheme] if port is None else port, parts.path)


def _ip(host: str) -> Ip | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
