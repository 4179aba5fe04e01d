"""How a command ends when it cannot do its work: one sentence, and with --json one document."""

import os
import signal
import sys
import traceback
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from shoal.cli.terminal import fail, note, print_json
from shoal.cli.verify import EXIT_STATUS
from shoal.client import ShoalError
from shoal.client.shapes import Job
from verifiers.errors import BenchmarkError, Unreadable

JOB_FAILED = 5
# These give no verdict, and exit with 1 whatever stops them.
_OPERATORS = ("admin", "demo", "doctor", "serve", "worker")


def status_of_failed(job: Job | None) -> int:
    return JOB_FAILED if job and (job["fault"] == "route" or job["state"] == "cancelled") else EXIT_STATUS["error"]


class ReportingGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["json"] = "--json" in args
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except ShoalError as error:
            _end(ctx.meta["json"], error.detail, error.code)
        except BrokenPipeError:
            # As if by SIGPIPE. Python would otherwise fail once more, when it flushes at its exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(128 + signal.SIGPIPE) from None
        except typer.Exit:
            raise
        except typer.Abort:
            _end(ctx.meta["json"], "It was called off.", "aborted")
        except OSError as error:
            _end(ctx.meta["json"], str(error), "system")
        except Exception as error:
            # Typer does not export the class of all usage errors.
            if hasattr(error, "format_message"):
                if ctx.meta["json"]:
                    print_json({"detail": error.format_message(), "code": "usage"})
                raise
            if ctx.invoked_subcommand in _OPERATORS:
                raise
            if isinstance(error, BenchmarkError | Unreadable):
                _end(ctx.meta["json"], str(error), "invalid")
            note(traceback.format_exc())
            _end(ctx.meta["json"], f"Shoal itself failed, with {error!r}.", "crash")


def _end(as_json: bool, detail: str, code: str) -> NoReturn:
    if as_json:
        print_json({"detail": detail, "code": code})
    # Not 1, which a script would take for the verdict `failed`.
    fail(detail, EXIT_STATUS["error"])
