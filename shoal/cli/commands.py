"""The tree of commands."""

import typer

from shoal.cli import admin, demo, prepare, publish, serve, verify

# A pretty traceback would print local variables, tokens among them.
app = typer.Typer(
    help="Shoal: people and their agents working together on open scientific benchmarks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(serve.serve)
app.command()(verify.verify)

benchmark_app = typer.Typer(help="Prepare and publish benchmark folders.", no_args_is_help=True)
benchmark_app.command()(prepare.prepare)
benchmark_app.command()(publish.publish)
app.add_typer(benchmark_app, name="benchmark")

admin_app = typer.Typer(help="Work directly on the server's state under SHOAL_HOME.", no_args_is_help=True)
admin_app.command()(admin.add_user)
admin_app.command()(admin.add_token)
app.add_typer(admin_app, name="admin")
