"""From a benchmark's address and a token to a checkout that can push."""

from pathlib import Path
from typing import TypedDict

from shoal.client import data, logins
from shoal.client.benchmark import Benchmark
from shoal.client.checkout import HELPER, Checkout
from shoal.client.connection import ShoalError


class Joined(TypedDict):
    server: str
    benchmark: str
    account: str
    folder: str
    downloaded: list[str]


def join(benchmark: Benchmark, folder: Path, progress: data.Progress = data.no_progress) -> Joined:
    """Joining again in the same folder keeps the work there, and finishes whatever was left undone."""
    client = benchmark.client
    account = client.get("me/")["name"]
    benchmark.details()
    logins.save(client.url, account, client.token or "")
    checkout = _clone(Checkout(folder.resolve(), client.url, benchmark.slug), client.token)
    _configure(checkout, account)
    checkout.untracked_folder("output")
    return {
        "server": client.url,
        "benchmark": benchmark.slug,
        "account": account,
        "folder": str(checkout.root),
        "downloaded": data.fetch(benchmark, checkout, progress),
    }


def _clone(wanted: Checkout, token: str | None) -> Checkout:
    root = wanted.root
    if not root.exists() or (root.is_dir() and not any(root.iterdir())):
        wanted.clone(token)
    elif Checkout.around(root) != wanted:
        raise ShoalError(f"{root} exists, and is no checkout of this benchmark. Name another folder.", code="exists")
    return wanted


def _configure(checkout: Checkout, account: str) -> None:
    # The empty entry drops the user's other helpers, which would store the token or offer another account's.
    key = f"credential.{checkout.server}.helper"
    git = checkout.git()
    git.config(key, "", replace_all=True)
    git.config(key, HELPER, add=True)
    git.config("shoal.account", account)
    for name, value in (("user.name", account), ("user.email", f"{account}@shoal.invalid")):
        if not checkout.setting(name):
            git.config(name, value)
