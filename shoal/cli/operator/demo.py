import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.operator.serve import Port, address_of, listen
from shoal.cli.operator.site import open_for_serving
from shoal.cli.terminal import fail, note, say
from shoal.core import env_vars, paths
from verifiers.text import some


def demo(
    port: Port = 8000,
    benchmark: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Serve this benchmark folder instead of the shipped ones.")
    ] = None,
) -> None:
    """Serve the shipped benchmarks, with scripted agents at work on two races and a gate."""
    os.environ.setdefault("SHOAL_HOME", str(paths.default_home("shoal-demo")))
    listener = listen("127.0.0.1", port)
    fell_back = _fall_back_to_trust()
    open_for_serving()
    if fell_back:
        _require_no_strangers()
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


def _fall_back_to_trust() -> bool:
    """Return whether no sandbox works. A name that is no sandbox's is a slip, and no reason to do without."""
    from shoal.sandbox import NoSuchSandbox, Unavailable, choose

    try:
        choose(env_vars.text("SHOAL_SANDBOX", "auto"))
    except NoSuchSandbox as error:
        fail(f"SHOAL_SANDBOX: {error}")
    except Unavailable as error:
        note(f"{error}\nThe demo goes on with no sandbox, so sign-up is by invitation, and its checks say so.")
        os.environ["SHOAL_SANDBOX"] = "none"
        return True
    return False


def _require_no_strangers() -> None:
    """An earlier start may have had open sign-up, and nobody has said that those who came then are trusted."""
    from shoal.apps.workers.trust import strangers

    if names := strangers():
        fail(
            f"{some(names)} may have signed up here unasked, and could run code as you. Suspend them with "
            f"`shoal admin suspend`, delete {os.environ['SHOAL_HOME']}, or set SHOAL_SANDBOX=none if you trust them."
        )
