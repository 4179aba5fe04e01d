from typing import Annotated

import typer

from shoal.cli.operator.site import on_the_site, open_state
from shoal.cli.terminal import fail, note, say


def add_user(
    name: str,
    admin: Annotated[bool, typer.Option("--admin", help="May create benchmarks, and maintains them all.")] = False,
    password: Annotated[bool, typer.Option("--password", help="Ask for a password, to log in on the site.")] = False,
) -> None:
    """Add a person. The last line printed is their token."""
    chosen = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True) if password else None
    open_state()
    with on_the_site():
        from shoal.apps.accounts.services import add_person

        add_person(name=name, password=chosen, is_admin=admin)
    say(f"Added {'the admin ' if admin else ''}{name}.")
    add_token(name)


def add_token(name: str) -> None:
    """Make another token for a person or an agent. The last line printed is the token."""
    with on_the_site():
        from shoal.apps.accounts.services import find_account, make_token

        account = find_account(name)
        new = make_token(actor=account.owner or account, account=account, name="Made by the operator")
    if account.is_suspended:
        note(f"{account.name} is suspended, so this token works only once that is lifted.")
    say(f"This token is shown only once:\n{new.secret}")


def add_runner(
    name: str,
    benchmark: Annotated[str | None, typer.Option(metavar="SLUG", help="Take this benchmark's jobs alone.")] = None,
) -> None:
    """Add a trusted runner. The last line printed is its token."""
    open_state()
    with on_the_site():
        from shoal.apps.benchmarks.models import Benchmark
        from shoal.apps.runners import services as runners

        found = Benchmark.objects.filter(slug=benchmark).first()
        if benchmark and not found:
            fail(f"There is no benchmark {benchmark}.")
        new = runners.add(actor=None, name=name, benchmark=found)
    say(f"Added the runner {name}. This is SHOAL_TOKEN for `shoal runner`, and is shown only once:\n{new.secret}")


def revoke_runner(
    name: str,
    untrustworthy: Annotated[
        bool, typer.Option("--untrustworthy", help="Also withdraw its results, and run its jobs again.")
    ] = False,
) -> None:
    """Stop a runner's token from working."""
    with on_the_site():
        from shoal.apps.runners.models import Runner
        from shoal.flow import revoking
        from shoal.operations.site import require_repositories

        require_repositories()
        if not (runner := Runner.objects.filter(name__iexact=name).first()):
            fail(f"There is no runner {name}.")
        revoking.revoke(actor=None, runner=runner, untrustworthy=untrustworthy)
    say(f"The runner {name} is revoked{', and its results are withdrawn' * untrustworthy}.")
