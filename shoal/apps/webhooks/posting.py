"""One request to a receiver, under one deadline for all of it."""

import asyncio
import socket
import ssl
from contextlib import closing
from dataclasses import dataclass
from functools import cache

import httpx

from shoal.apps.webhooks.addresses import Allowed
from shoal.core.errors import Refusal

SECONDS = 10.0
_CONNECT_SECONDS = 4.0


@dataclass(frozen=True)
class Answer:
    status: int | None = None
    # Empty if the receiver took it.
    problem: str = ""


def post(url: str, body: bytes, headers: dict[str, str], allowed: Allowed) -> Answer:
    """httpx's own time-outs start again with every byte, so a receiver that trickles would never meet them."""
    try:
        # Unlike `asyncio.run`, this does not wait for a name lookup that hangs.
        with closing(asyncio.new_event_loop()) as loop:
            try:
                status = loop.run_until_complete(asyncio.wait_for(_post(url, body, headers, allowed), SECONDS))
            finally:
                loop.run_until_complete(loop.shutdown_asyncgens())
    except Refusal as refusal:
        return Answer(problem=refusal.detail)
    except (TimeoutError, httpx.TimeoutException):
        return Answer(problem=f"No answer within {SECONDS:g} s.")
    except (socket.gaierror, UnicodeError):
        return Answer(problem="The host's name was not found.")
    except httpx.ConnectError as error:
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        return Answer(problem="Its certificate is not trusted for that host." if untrusted else "Could not connect.")
    except (httpx.HTTPError, httpx.InvalidURL, OSError):
        # The error may quote the answer, and a maintainer is not to read other servers through this one.
        return Answer(problem="The connection broke, or the answer was not HTTP.")
    if 200 <= status < 300:
        return Answer(status)
    return Answer(status, f"It answered {status}." + " Redirects are not followed." * (300 <= status < 400))


async def _post(url: str, body: bytes, headers: dict[str, str], allowed: Allowed) -> int:
    address, target = allowed.require_url(url), httpx.URL(url)
    found = await asyncio.get_running_loop().getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
    *earlier, last = ips = list(dict.fromkeys(str(each[4][0]) for each in found))
    allowed.require_ips(address.host, ips)

    # The bare transport knows no proxies, cookies or redirects.
    async with httpx.AsyncHTTPTransport(verify=_trusted()) as transport:

        async def post_to(ip: str, patience: float | None) -> int:
            """To the very IP address that was checked, which a second lookup might not give."""
            request = httpx.Request(
                "POST",
                target.copy_with(host=ip),
                content=body,
                headers={**headers, "Host": target.netloc.decode()},
                extensions={"sni_hostname": address.host, "timeout": {"connect": patience}},
            )
            response = await transport.handle_async_request(request)
            await response.aclose()
            return response.status_code

        for ip in earlier:
            try:
                return await post_to(ip, _CONNECT_SECONDS)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return await post_to(last, None)


@cache
def _trusted() -> ssl.SSLContext:
    """The system's authorities, or those of SSL_CERT_FILE."""
    return ssl.create_default_context()
