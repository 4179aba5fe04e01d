"""What the launcher must know of a program."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from shoal.agents.usage import Usage, from_marked_lines


@dataclass(frozen=True)
class Preset:
    # It runs through sh, in the checkout. $SHOAL_MODEL is the user's --model, if they gave one.
    command: str
    # What it needs on the PATH, and how to get the first.
    programs: tuple[str, ...] = ()
    install: str = ""
    # The owner's variables that it gets, where they are set, and those that it always gets.
    variables: tuple[str, ...] = ()
    fixed: Mapping[str, str] = field(default_factory=dict)
    # The most that its output tells, and how to read that. The lines are untrusted, and may end anywhere.
    reports: Literal["cost", "tokens", "nothing"] = "nothing"
    read_usage: Callable[[Iterable[str]], Usage] = from_marked_lines
    # Said at the start.
    notice: str = ""

    def usage_in(self, lines: Iterable[str]) -> Usage:
        """Unknown if the reader cannot follow them, as when the program has changed its format."""
        try:
            return self.read_usage(lines)
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
            return Usage()
