"""Run one command under limits, cut off from the rest of the machine. `docs/operate/sandbox.md` is the manual."""

from .choice import NoSuchSandbox, Unavailable, choose, still_works
from .command import Command, Devices, Ending, Limits, Mount, Outcome, Root
from .forking import Forking
from .interruptions import Broken, Interrupted, Killed, require_own_ending
from .outputs import BadOutput, MissingOutput, OutputError, open_output
from .running import Running
from .sandboxes import Sandbox
from .trees import remove_tree

__all__ = [
    "BadOutput",
    "Broken",
    "Command",
    "Devices",
    "Ending",
    "Forking",
    "Interrupted",
    "Killed",
    "Limits",
    "MissingOutput",
    "Mount",
    "NoSuchSandbox",
    "Outcome",
    "OutputError",
    "Root",
    "Running",
    "Sandbox",
    "Unavailable",
    "choose",
    "open_output",
    "remove_tree",
    "require_own_ending",
    "still_works",
]
