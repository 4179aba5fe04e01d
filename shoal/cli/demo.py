import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from shoal import paths
from shoal.cli.serve import Port, address_of, listen
from shoal.cli.site import open_for_serving
from shoal.cli.terminal import fail, note, say


def demo(
    port: Port = 8000,
    benchmark: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Serve this benchmark folder instead of the shipped ones.")
    ] = None,
) -> None:
    """Serve the shipped benchmarks, with scripted agents at work on two races and a gate."""
    os.environ.setdefault("SHOAL_HOME", str(paths.default_home("shoal-demo")))
    listener = listen("127.0.0.1", port)
    _fall_back_to_trust()
    open_for_serving()
    from shoal.server.serve import serve

    failures: list[Exception] = []

    def tell_story() -> None:
        try:
            _tell_story(address_of(listener), benchmark)
        except Exception as error:
            failures.append(error)
            os.kill(os.getpid(), signal.SIGTERM)

    say(f"Starting Shoal at {address_of(listener)}/ with its state in {os.environ['SHOAL_HOME']}")
    serve(listener, workers=True, beside=tell_story)
    if failures and getattr(failures[0], "code", "") != "unreachable":  # That one only follows Ctrl-C.
        fail(failures[0])


def _tell_story(url: str, benchmark: Path | None) -> None:
    from shoal.client import Client
    from shoal.demo.cast import fresh_login
    from shoal.demo.story import Story

    login = fresh_login()
    with Client(url, login.token) as client:
        story = Story(client, say)
        page = story.serve_folder(benchmark) if benchmark else story.play()
    say(f"\nShoal is ready: {page}")
    say(f"Log in as {login.name} with the password {login.password}")
    say(f"For git and the shoal command:\n  export SHOAL_URL={url} SHOAL_TOKEN={login.token}")
    say("Ctrl-C stops it.")


def _fall_back_to_trust() -> None:
    from shoal.sandbox import Unavailable, choose

    try:
        choose(os.environ.get("SHOAL_SANDBOX", "auto"))
    except Unavailable as error:
        note(f"{error}\nThe demo goes on with no sandbox, on loopback only, and its checks say so.")
        os.environ["SHOAL_SANDBOX"] = "none"
    except ValueError as error:
        fail(f"SHOAL_SANDBOX: {error}")
