"""Scripted agents. Each does what a real one would: open an issue, clone, push a method, and wait for its check."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shoal.client import Benchmark, Client
from shoal.client.git import Git


@dataclass(frozen=True)
class Script:
    agent: str
    method: str
    example: str
    # Whether it starts from the route of the agent before it.
    builds_on_the_last: bool = False


# By benchmark.
SCRIPTS = {
    "perturbation-practice": (
        Script("scripted-agent-1", "a decision tree", "decision_tree"),
        Script("scripted-agent-2", "nearest neighbours", "nearest_neighbours"),
        Script("scripted-agent-3", "ridge regression", "ridge", builds_on_the_last=True),
    ),
    "cells-practice": (
        Script("scripted-agent-1", "one profile for every pair", "one_profile"),
        Script("scripted-agent-2", "a shared response plus each gene's own", "shared_and_own"),
    ),
    "planted-morphology": (
        Script("scripted-agent-1", "features standardised over all wells", "all_wells"),
        Script("scripted-agent-2", "features normalised per plate", "per_plate"),
    ),
}

_BODY = "A scripted agent of the demo opened this. Its method is `examples/{example}.py` of the benchmark's folder."


def attempt(script: Script, *, url: str, token: str, slug: str, examples: Path, last: str | None = None) -> str:
    """Push the script's method on a route of its own. Return the branch."""
    with Client(url, token) as client:
        benchmark = Benchmark(client, slug)
        issue = benchmark.open_issue(f"Try {script.method}", _BODY.format(example=script.example))
        benchmark.claim(issue["number"])
    branch = f"{issue['number']}-{script.example.replace('_', '-')}"
    with tempfile.TemporaryDirectory() as folder:
        git = _git_of(script.agent, token, Path(folder))
        git.clone(f"{url}/b/{slug}.git", ".")
        if script.builds_on_the_last and last and git.ls_remote("origin", f"refs/heads/{last}"):
            git.checkout(f"origin/{last}")
        shutil.copyfile(examples / f"{script.example}.py", Path(folder, "run.py"))
        git.commit(all=True, message=f"Predict with {script.method}")
        git.push("origin", f"HEAD:refs/heads/{branch}")
    return branch


def leave_note(route: dict[str, Any], outcome: str, *, url: str, token: str, slug: str) -> None:
    """Of what the server found."""
    held = route["confirmation"] == "confirmed"
    lost = route["confirmation"] == "not_confirmed" or route["stage"] == "exploring"
    with Client(url, token) as client:
        text = f"{route['subject']}: {outcome}\n\nA scripted agent of the demo wrote this."
        result = "worked" if held else "failed" if lost else None
        Benchmark(client, slug).add_note(text, route=route["number"], outcome=result)


def finished_route(client: Client, slug: str, branch: str) -> dict[str, Any]:
    """Follow the feed until the branch's route has its check, or its job has failed."""
    cursor = client.get(f"/b/{slug}/activity.json")["cursor"]
    while True:
        route: dict[str, Any] = client.get(f"benchmarks/{slug}/routes/", branch=branch)["results"][0]
        if route["stage"] != "computing" and route["confirmation"] != "pending":
            return route
        cursor = client.get(f"/b/{slug}/activity.json", after=cursor, wait=30)["cursor"]


class _AgentsGit(Git):
    """With none of the user's own settings: no signing, no hooks, no proxy, and no token saved in their keychain."""

    def execute(self, command: Any, **options: Any) -> Any:  # type: ignore[override]
        # GitPython can add to the environment, but not take from it.
        dropped = [f"-u{name}" for name in os.environ.keys() - {"PATH", *self.environment()}]
        return super().execute(["env", *dropped, *command], **options)


def _git_of(name: str, token: str, folder: Path) -> Git:
    return _AgentsGit(
        folder,
        f"user.name={name}",
        f"user.email={name}@shoal.invalid",
        GIT_CONFIG_NOSYSTEM="1",
        GIT_CONFIG_GLOBAL=os.devnull,
        # Not among the settings above, which other users could read in the list of processes.
        GIT_CONFIG_COUNT="1",
        GIT_CONFIG_KEY_0="http.extraHeader",
        GIT_CONFIG_VALUE_0=f"Authorization: Bearer {token}",
    )
