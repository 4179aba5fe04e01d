"""Calling sbatch, squeue, sinfo and scancel. They get only numbers, the runner's paths and its operator's options."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from shoal.runner.backends.base import NoAllocation, ShouldStop
from shoal.sandbox import Interrupted

PROGRAMS = ("sbatch", "squeue", "sinfo", "scancel")
# What Slurm's programs need, and Python and the sandbox on a compute node. An allocation inherits these alone.
_PASSED_ON = ("PATH", "LD_LIBRARY_PATH", "HOME", "USER", "LOGNAME", "SLURM_CONF", "SLURM_CONF_SERVER")
_CALL_SECONDS = 120
_PASSING = re.compile(
    r"unable to contact|timed out|zero bytes|temporarily|standby mode|connection (refused|reset|failure)"
    r"|communication (connection|send|receive)|authentication|MaxSubmit|GrpSubmit|inactive or drain",
    re.IGNORECASE,
)
# Shoal sets these, or could not follow an allocation that had them.
_RESERVED = (
    "account array chdir clusters cpus-per-task error export export-file get-user-env gpus gpus-per-node gpus-per-task "
    "gres job-name mem mem-per-cpu mem-per-gpu nodes ntasks output partition requeue signal test-only time time-min "
    "wait wrap"
)
_ENDED = "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED REVOKED SPECIAL_EXIT TIMEOUT"


class ControllerAway(Exception):
    """It does not answer, or takes nothing more for the moment."""


@dataclass(frozen=True)
class Options:
    """What the operator passes on to each allocation. Raises ValueError for one that cannot be."""

    partition: str | None = None
    account: str | None = None
    gpu_type: str | None = None
    most_minutes: int | None = None
    further: Sequence[str] = ()

    def __post_init__(self) -> None:
        for option in self.further:
            # sbatch would take a bare word for the script, and it accepts the start of an option's name.
            if not (named := re.fullmatch(r"--([a-z][a-z-]*)(=.*)?", option)):
                raise ValueError(f"Give sbatch's options in their long form, as in --sbatch=--qos=low, not {option!r}.")
            if any(name.startswith(named[1]) for name in _RESERVED.split()):
                raise ValueError(f"sbatch's --{named[1]} is for Shoal to decide. See `shoal runner --help`.")


@dataclass(frozen=True)
class Size:
    minutes: int
    memory_mb: int
    cores: int
    gpus: int


@dataclass(frozen=True)
class Row:
    """An allocation, as squeue lists it."""

    id: str
    state: str
    reason: str
    folder: Path

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED.split()


def missing_programs() -> list[str]:
    return [name for name in PROGRAMS if shutil.which(name) is None]


def submit(script: str, name: str, output: Path, size: Size, options: Options, should_stop: ShouldStop) -> str:
    """Return the allocation's id. After ControllerAway, it may have been submitted all the same."""
    values = {
        "partition": options.partition,
        "account": options.account,
        "job-name": name,
        "chdir": output.parent,
        "output": output.name,
        "open-mode": "append",
        "export": "ALL",
        "nodes": 1,
        "ntasks": 1,
        "time": size.minutes,
        "mem": f"{size.memory_mb}M",
        "cpus-per-task": size.cores,
        "gres": size.gpus and ":".join(filter(None, ["gpu", options.gpu_type, str(size.gpus)])),
    }
    ours = [f"--{key}={value}" for key, value in values.items() if value]
    printed = _call(["sbatch", *options.further, *ours, "--no-requeue", "--parsable"], should_stop, script)
    # A cluster's own wrapper may print more.
    if not (ids := re.findall(r"^(\d+)(?:;\S+)?$", printed, re.MULTILINE)):
        raise NoAllocation(f"sbatch named no allocation: {printed.strip()}")
    return str(ids[-1])


def rows(name: str, should_stop: ShouldStop) -> list[Row]:
    """This user's allocations of that name, with those that ended in the last minutes."""
    chosen = [f"--user={os.getuid()}", f"--name={name}", "--states=all", "--all"]
    printed = _call(["squeue", "--noheader", *chosen, "--format=%i|%T|%r|%Z"], should_stop)
    found = re.findall(r"^(\d+)\|(\w+)\|([^|\n]*)\|(.+)$", printed, re.MULTILINE)
    return [Row(number, state, reason, Path(folder)) for number, state, reason, folder in found]


def longest_minutes(partition: str | None, should_stop: ShouldStop) -> int | None:
    """The most that any of these partitions allows, or the default one. None if there is no limit, or none is shown."""
    printed, limits = _call(["sinfo", "--noheader", "--all", "--format=%P|%l"], should_stop), []
    for name, limit in re.findall(r"^(\S+)\|(\S+)$", printed, re.MULTILINE):
        if name.removesuffix("*") in partition.split(",") if partition else name.endswith("*"):
            if not (parts := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
                return None
            days, hours, minutes = (int(part or 0) for part in parts.groups())
            limits.append((days * 24 + hours) * 60 + minutes)
    return max(limits, default=None)


def cancel(ids: Iterable[str], should_stop: ShouldStop) -> None:
    """It may fail, as the next look at the queue finds what is left."""
    with suppress(ControllerAway, NoAllocation, Interrupted, OSError):
        _call(["scancel", "--quiet", *ids], should_stop)


def _call(argv: list[str], should_stop: ShouldStop, given: str = "") -> str:
    variables = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    deadline, pipe = time.monotonic() + _CALL_SECONDS, subprocess.PIPE
    # After a time-out, `communicate` sends nothing more down a pipe.
    with tempfile.TemporaryFile() as file:
        file.write(os.fsencode(given))
        file.seek(0)
        # In a session of its own, the operator's Ctrl-C does not look like a refusal.
        process = subprocess.Popen(
            argv,
            env=variables,
            cwd="/",
            stdin=file,
            stdout=pipe,
            stderr=pipe,
            errors="replace",
            start_new_session=True,
        )
    with process:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    printed, complaint = process.communicate(timeout=0.1)
                    break
                if should_stop():
                    raise Interrupted
                if time.monotonic() > deadline:
                    raise ControllerAway(f"{argv[0]} did not answer in {_CALL_SECONDS} s.")
        finally:
            process.kill()
    if process.returncode:
        words = " ".join(complaint.split()) or f"{argv[0]} ended with status {process.returncode}."
        raise (ControllerAway if process.returncode < 0 or _PASSING.search(words) else NoAllocation)(words)
    return printed
