"""Endings that say nothing about the command itself, as exceptions."""

from .command import Ending, Outcome


class Interrupted(Exception):
    """The worker is stopping, or the work is no longer its own."""


class Killed(Exception):
    """A command was ended from outside, within its limits."""

    def __init__(self, outcome: Outcome) -> None:
        self.for_memory = outcome.memory_ran_out
        cause = "the machine ran out of memory" if self.for_memory else "it got a signal that Shoal did not send"
        super().__init__(f"The job was killed within its limits, as {cause}.")


class Broken(Exception):
    """The sandbox could not be set up."""


def require_own_ending(outcome: Outcome) -> Outcome:
    """Raise unless the command exited or met a limit. No other ending is a verdict on it."""
    if outcome.ending is Ending.STOPPED:
        raise Interrupted
    if outcome.ending is Ending.BROKEN:
        raise Broken(f"The sandbox did not start: {outcome.log.decode(errors='replace')}")
    if outcome.ending is Ending.KILLED:
        raise Killed(outcome)
    return outcome
