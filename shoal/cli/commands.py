"""The tree of commands."""

from importlib.metadata import version
from typing import Annotated

import typer

from shoal.cli import verify
from shoal.cli.author import (
    analyse,
    calibrate,
    check,
    closing,
    exporting,
    importing,
    new,
    prepare,
    publish,
    roster,
    snapshot,
    suites,
)
from shoal.cli.failures import ReportingGroup
from shoal.cli.operator import accounts, admin, demo, doctor, maintenance, runner, serve, worker
from shoal.cli.options import Where
from shoal.cli.participant import (
    activity,
    adopt,
    agents,
    assets,
    board,
    challenge,
    explore,
    issues,
    join,
    memory,
    methods,
    reproduce,
    routes,
    run,
    submit,
    validate,
    vcc,
    workspace,
)
from shoal.cli.terminal import say

# A pretty traceback would print local variables, tokens among them.
app = typer.Typer(
    cls=ReportingGroup,
    help="Shoal: people and their agents working together on open scientific benchmarks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_TAKING_PART = "Taking part"


def _print_release(asked: bool) -> None:
    if asked:
        say(f"Shoal {version('shoal')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_release, help="Print the release.")] = False,
) -> None:
    pass


for command in (
    join.join,
    workspace.workspace,
    board.briefing,
    run.run,
    validate.validate,
    submit.submit,
    explore.explore,
    routes.status,
    routes.logs,
    routes.pr,
    routes.review,
    adopt.adopt,
    routes.disqualify,
    board.leaderboard,
    board.compare,
    reproduce.reproduce,
    vcc.vcc,
    activity.activity,
    memory.search,
    memory.lineage,
    memory.digest,
    challenge.terms,
    challenge.entry,
):
    app.command(rich_help_panel=_TAKING_PART)(command)
app.add_typer(issues.app, name="issue", rich_help_panel=_TAKING_PART)
app.add_typer(methods.app, name="method", rich_help_panel=_TAKING_PART)
app.add_typer(challenge.team_app, name="team", rich_help_panel=_TAKING_PART)
app.add_typer(memory.note_app, name="note", rich_help_panel=_TAKING_PART)
app.add_typer(agents.app, name="agents", rich_help_panel=_TAKING_PART)
app.add_typer(assets.app, name="asset", rich_help_panel=_TAKING_PART)
routes.job_app.command()(explore.download)
app.add_typer(routes.job_app, name="job", rich_help_panel=_TAKING_PART)
app.command(hidden=True)(join.credential)


@app.command(rich_help_panel=_TAKING_PART)
def mcp(benchmark: Where = None) -> None:
    """Offer these commands to an agent as MCP tools, over standard input and output."""
    from shoal.cli.participant.mcp_server import build_server

    build_server(benchmark).run("stdio")


app.command()(demo.demo)
app.command()(serve.serve)
app.command()(worker.worker)
app.command()(runner.runner)
app.command()(doctor.doctor)
app.command()(verify.verify)
app.command()(snapshot.snapshot)
app.add_typer(suites.app, name="suite")
app.add_typer(analyse.app, name="analyse")

benchmark_app = typer.Typer(help="Make, check, publish and close benchmarks.", no_args_is_help=True)
benchmark_app.command()(new.new)
benchmark_app.command()(check.check)
benchmark_app.command()(prepare.prepare)
benchmark_app.command()(calibrate.calibrate)
benchmark_app.command()(publish.publish)
benchmark_app.command()(closing.close)
benchmark_app.command()(closing.reopen)
benchmark_app.command()(snapshot.release_key)
benchmark_app.command()(roster.roster)
benchmark_app.command()(roster.results)
benchmark_app.add_typer(importing.app, name="import")
benchmark_app.add_typer(exporting.app, name="export")
app.add_typer(benchmark_app, name="benchmark")

admin_app = typer.Typer(help="Work directly on the server's state under SHOAL_HOME.", no_args_is_help=True)
admin_app.command()(admin.add_user)
admin_app.command()(admin.add_token)
admin_app.command()(admin.add_runner)
admin_app.command()(admin.revoke_runner)
admin_app.command()(accounts.invite)
admin_app.command()(accounts.reset_link)
admin_app.command()(accounts.suspend)
admin_app.command()(accounts.hide)
for chore in (maintenance.backup, maintenance.restore, maintenance.fsck, maintenance.prune):
    admin_app.command()(chore)
app.add_typer(admin_app, name="admin")
