import errno
import ipaddress
import os
import socket
from typing import Annotated

import typer

from shoal.cli.operator.site import open_for_serving
from shoal.cli.terminal import fail, note, say

Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes any free one.")]


def serve(
    port: Port = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    trust_code: Annotated[
        bool, typer.Option("--trust-code", help="Run pushed code with no sandbox. Loopback only, and no open sign-up.")
    ] = False,
    processes: Annotated[int, typer.Option(min=1, max=64, help="Web processes, which share the port.")] = 1,
    workers: Annotated[
        bool | None, typer.Option(help="Run jobs and checks here too, as by default. See `shoal worker`.")
    ] = None,
    jobs: Annotated[
        bool | None, typer.Option(help="Run jobs here, as by default, or leave them all to runners.")
    ] = None,
) -> None:
    """Migrate, then run the site and its workers until Ctrl-C."""
    if trust_code:
        os.environ["SHOAL_SANDBOX"] = "none"
    if workers is not None:
        os.environ["SHOAL_WORKERS"] = "on" if workers else "off"
    if jobs is not None:
        os.environ["SHOAL_JOBS"] = "on" if jobs else "off"
    listener = listen(host, port)
    open_for_serving()
    from django.conf import settings

    from shoal.server.serve import serve as run

    workers = settings.WORKERS and _may_run_code(listener)
    say(f"Shoal is serving at {address_of(listener)}/")
    run(listener, workers=workers, processes=processes)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        advice = " Choose another port." if error.errno == errno.EADDRINUSE else ""
        fail(f"Cannot listen on {host}:{port}: {'it is in use' if advice else error.strerror}.{advice}")
    if not _is_loopback(listener):
        # Whoever listens on a network means the site to answer there, by whatever name it is reached.
        os.environ.setdefault("SHOAL_ALLOWED_HOSTS", "" if os.environ.get("SHOAL_PUBLIC_URL") else "*")
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def _may_run_code(listener: socket.socket) -> bool:
    from shoal.apps.workers import isolation, trust
    from shoal.sandbox import NoSuchSandbox, Unavailable

    try:
        sandbox = isolation.sandbox()
    except NoSuchSandbox as error:
        fail(f"SHOAL_SANDBOX: {error}")
    except Unavailable as error:
        note(f"{error}\nNo pushed code will run: jobs wait in the queue.")
        return False
    if not sandbox.isolates:
        if not _is_loopback(listener):
            fail("Without a sandbox, Shoal listens on loopback only. Leave out --host or --trust-code.")
        note(trust.notice())
    return True
