"""Reading the server and the benchmark out of an address."""

import re
from urllib.parse import urlsplit

from shoal.client.connection import ShoalError

SLUG = r"[a-z0-9][a-z0-9-]{0,63}"

_PATH = re.compile(rf"/(?:b|api/v1/benchmarks)/({SLUG})(?:\.git)?(?:/.*)?")
_USUAL_PORTS = {"http": 80, "https": 443}


def server_of(url: str) -> str:
    """Scheme, host and port, in one spelling. Errors leave the address out, as it may hold a password."""
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname, parts.port
    except ValueError:
        raise ShoalError("The server's address has a host or a port that cannot be read.", code="address") from None
    if parts.scheme not in _USUAL_PORTS or not host:
        raise ShoalError("The server's address must start with http:// or https://, then a host.", code="address")
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _USUAL_PORTS[parts.scheme]) else f":{port}")


def benchmark_of(url: str) -> tuple[str, str]:
    """The server and slug of a benchmark's page, guide, repository or API."""
    server = server_of(url)
    if found := _PATH.fullmatch(urlsplit(url.strip()).path):
        return server, found[1]
    raise ShoalError(f"A benchmark's address is {server}/b/SLUG/. {server}/llms.txt lists them.", code="address")
