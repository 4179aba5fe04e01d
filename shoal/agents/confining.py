"""Where an agent's command runs: in a sandbox that has the network, its own folder, and little else.

An agent may have put anything into its folder. So the launcher reads nothing there, and runs git there only confined.
"""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from shoal.agents import showing
from shoal.agents.journal import Journal
from shoal.agents.plan import Plan
from shoal.client import ShoalError
from shoal.sandbox import Command, Limits, Mount, Running, Sandbox, Unavailable, choose
from shoal.sandbox.trees import hand_over

_DISK_MB, _PROCESSES, _LOG_BYTES, _TICK_S = 50_000, 2048, 16_000, 1.0
_HOME_FILE_BYTES = 1 << 20
# A shorter value is no secret, unless its name says so. Removing it would garble the output.
_SHORTEST, _SHORTEST_NAMED = 12, 6
_NAMED_SECRET = re.compile(r"(?i).*(TOKEN|SECRET|PASS(WORD|WD)?|KEY)")
_HARMLESS = re.compile(r".*(_MODEL|_REGION|_LOCATION|_PROJECT|_DIR|_FILE|PATH)")


class Confinement:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self._plan, self._journal, access = plan, journal, plan.access
        self.sandbox = _sandbox(access.confined)
        self.variables = _variables(plan)
        self._programs = _programs(plan)
        self._readable = [showing.require_showable(path, journal.folder) for path in access.readable]
        self._home_files = dict(_home_file(path, journal.folder) for path in access.home_files)
        self._copies = {place: source.read_bytes() for place, source in self._home_files.items()}
        installed = [path for each in self._programs for path in showing.installation(each) if path.exists()]
        named = [path.expanduser().absolute() for path in access.readable]
        self.shown = [*showing.own_code(), *installed, *named]
        for path in self.shown if self.sandbox.isolates else ():
            showing.require_readable(path)
        self._hidden = [*showing.never(), *showing.around_python(), journal.folder]
        hidden = [*self._hidden, *showing.keys_beneath(self._readable)]
        for path in (*self._home_files.values(), *showing.open_files(self._readable, hidden)):
            showing.require_no_token_in(path)
        showing.require_no_token("The file of instructions", plan.instructions)
        self._bin = journal.own / "bin"

    def set_up(self) -> None:
        """Put the programs on a path of their own, so that their neighbours stay out of sight."""
        shutil.rmtree(self._bin, ignore_errors=True)
        self._bin.mkdir()
        for program in self._programs:
            (self._bin / program.name).symlink_to(program)
        (shoal := self._bin / "shoal").unlink(missing_ok=True)
        shoal.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m shoal.cli "$@"\n')
        shoal.chmod(0o755)

    def secrets(self, given: Path) -> Iterator[str]:
        """Whatever a round was given that might be one."""
        for name, value in self.variables.items():
            shortest = _SHORTEST_NAMED if _NAMED_SECRET.fullmatch(name) else _SHORTEST
            if len(value) >= shortest and not _HARMLESS.fullmatch(name):
                yield value
        # The copies, as a program of the owner's may have renewed its login since.
        for path in filter(Path.is_file, (given / "home").rglob("*")):
            yield from re.findall(r"[\w.~+/-]{20,}", path.read_text(errors="replace"))

    def give(self, folder: Path, texts: Mapping[str, str]) -> None:
        """Fill the folder that a round finds at $SHOAL_ROUND."""
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "home").mkdir(parents=True)
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")
        for place, source in self._home_files.items():
            (folder / "home" / place).parent.mkdir(parents=True, exist_ok=True)
            # If it is gone for now, the last copy serves.
            with suppress(FileNotFoundError):
                self._copies[place] = source.read_bytes()
            (folder / "home" / place).write_bytes(self._copies[place])
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o755 if path.is_dir() else 0o644)

    def start(self, agent: str, given: Path, script: str, variables: Mapping[str, str], seconds: float) -> Running:
        """Run `script` through sh, in the agent's folder."""
        (folder := self._journal.folder / agent).mkdir(mode=0o700, exist_ok=True)
        own = Mount(folder, "/agent", writable=True)
        others = Mount(given, "/round"), Mount(self._journal.data, "/data"), Mount(self._bin, "/programs")
        here, round, data, programs = map(self.sandbox.locate, (own, *others))
        rest = "/usr/local/bin:/usr/bin:/bin" if self.sandbox.isolates else os.environ.get("PATH", os.defpath)
        env = {
            **self.variables,
            **self._plan.preset.fixed,
            **variables,
            "HOME": f"{here}/home",
            "PATH": f"{programs}:{Path(sys.executable).parent}:/run/sandbox/bin:{rest}",
            "SHOAL_ROUND": round,
            "SHOAL_PROMPT": f"{round}/prompt.md",
            "SHOAL_PUBLIC_DATA": data,
            "SHOAL_CONFINED": "1" * self.sandbox.isolates,
            "GIT_TERMINAL_PROMPT": "0",
        }
        limits = Limits(seconds, self._plan.memory_mb, _PROCESSES, _DISK_MB, _LOG_BYTES, _TICK_S)
        # A benchmark may have been made there since the last round.
        hidden = [*self._hidden, *showing.keys_beneath(self._readable)]
        shown = [path for path in self.shown if path not in hidden]
        command = Command(
            ["sh", "-c", script], here, [own, *others], limits, env, hidden, network=True, shown=shown, streamed=True
        )
        return self.sandbox.start(command)

    def hand_back(self, agent: str) -> None:
        if os.geteuid() == 0 and (folder := self._journal.folder / agent).exists():
            hand_over(folder, 0)


def _sandbox(confined: bool) -> Sandbox:
    try:
        name = os.environ.get("SHOAL_SANDBOX", "auto")
        return choose(("auto" if name == "none" else name) if confined else "none")
    except Unavailable as error:
        cause = str(error).partition("If you trust everyone")[0].strip()
        advice = "With --unconfined they run as you, and whoever writes a note here may steer them through your files."
        raise ShoalError(f"The agents cannot be confined. {cause}\n{advice}", code="no_sandbox") from None


def _variables(plan: Plan) -> dict[str, str]:
    found = {name: os.environ[name] for name in plan.preset.variables if name in os.environ}
    for asked in plan.access.variables:
        name, given, value = asked.partition("=")
        if name.startswith("SHOAL_") or name in ("HOME", "PATH"):
            raise ShoalError(f"Each agent has a {name} of its own, so --env cannot name it.", code="usage")
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or not (given or name in os.environ):
            raise ShoalError(f"--env names {name!r}, and no such variable is set.", code="usage")
        found[name] = value if given else os.environ[name]
    for name, value in found.items():
        showing.require_no_token(f"The variable {name}", value)
    return found


def _programs(plan: Plan) -> list[Path]:
    found = {}
    for name in ("git", *plan.preset.programs):
        if not (path := showing.find(name)):
            install = f" Install it with: {plan.preset.install}" if plan.preset.install and name != "git" else ""
            raise ShoalError(f"{name} is not on the PATH.{install}", code="no_program")
        found[path.name] = path
    # `python` is Shoal's own, with the libraries that jobs have. A relative path is one in the checkout.
    word = showing.first_word(plan.preset.command)
    is_outside = word.startswith("/") or not ("/" in word or word.startswith("python"))
    if is_outside and (path := showing.find(word)):
        found[path.name] = path
    if any("node_modules" in path.resolve().parts for path in found.values()) and (node := showing.find("node")):
        found["node"] = node
    for path in found.values():
        showing.require_not_planted(path)
    return list(found.values())


def _home_file(path: Path, own: Path) -> tuple[Path, Path]:
    source, place = showing.require_showable(path, own), path.expanduser().absolute()
    if not source.is_file() or source.stat().st_size > _HOME_FILE_BYTES or not place.is_relative_to(Path.home()):
        raise ShoalError(f"--home-file takes a file of at most 1 MB under your home, and {path} is none.", code="usage")
    return place.relative_to(Path.home()), source
