"""`shoal runner`: a site's jobs, on a machine that knows only its address and a token."""

import ipaddress
import logging
import re
import signal
from contextlib import ExitStack, suppress
from typing import Annotated
from urllib.parse import urlsplit

import typer

from shoal.cli.operator import slurm_options
from shoal.cli.terminal import fail, say
from shoal.core import env_vars

AllowHttp = Annotated[
    bool, typer.Option("--allow-http", help="Send the token unencrypted, on a network that you trust.")
]


def runner(
    labels: Annotated[
        list[str] | None, typer.Option("--label", metavar="NAME", help="What jobs may ask for. Repeatable.")
    ] = None,
    slots: Annotated[int, typer.Option(min=1, max=10_000, help="How many jobs run at once.")] = 2,
    memory_mb: Annotated[
        int | None,
        typer.Option(min=1, max=2**31 - 1, help="By default, all there is. With --slurm, the most for a job."),
    ] = None,
    cores: Annotated[int | None, typer.Option(min=1, max=2**31 - 1, help="As for the memory.")] = None,
    allow_http: AllowHttp = False,
    slurm: slurm_options.OnSlurm = False,
    partition: slurm_options.Partition = None,
    account: slurm_options.Account = None,
    gpus: slurm_options.Gpus = 0,
    gpu_type: slurm_options.GpuType = None,
    max_minutes: slurm_options.Minutes = None,
    further: slurm_options.Further = None,
) -> None:
    """Take jobs from the site at SHOAL_URL with the runner's token SHOAL_TOKEN, until Ctrl-C."""
    from shoal.runner.backends.base import Backend
    from shoal.runner.backends.local import Local
    from shoal.runner.backends.slurm import commands
    from shoal.runner.backends.slurm.backend import Slurm
    from shoal.runner.gpus import Pool
    from shoal.runner.job_config import ASSET_NAME
    from shoal.runner.remote import this_machine
    from shoal.runner.remote.home import Home
    from shoal.runner.remote.serving import Serving
    from shoal.runner.remote.site import Away, Refused, Site
    from shoal.sandbox import Interrupted, Unavailable, choose

    cluster = slurm_options.read(slurm, partition, account, gpus, gpu_type, max_minutes, further)
    if cluster and not (memory_mb and cores):
        fail("With --slurm, say the most that one job may ask for, as in --memory-mb 64000 --cores 16 --gpus 1.")
    if cluster and (missing := commands.missing_programs()):
        fail(f"--slurm is for a cluster's login node, and {missing[0]} is not on this machine's PATH.")
    for label in labels or ():
        if not re.fullmatch(ASSET_NAME, label):
            fail(f"A label has up to 64 lower-case letters, digits, dots, hyphens and underscores, unlike {label!r}.")
    try:
        url, token = address_and_token(allow_http=allow_http)
        home, sandbox = Home.open(), choose(sandbox_name := env_vars.text("SHOAL_SANDBOX", "auto"))
    except (ValueError, Unavailable) as error:
        fail(error)
    lent = [] if cluster else this_machine.lendable_gpus()
    offer = this_machine.offer(sandbox, slots=slots, memory_mb=memory_mb, cores=cores, labels=labels or [], gpus=lent)
    local = Local(sandbox, home.environments, home.hidden, gpus=Pool(lent))
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("shoal").setLevel(logging.INFO)
    try:
        with suppress(Interrupted), ExitStack() as held:
            backend: Backend = local
            if cluster:
                offer = this_machine.as_cluster(offer, gpus=gpus)
                backend = held.enter_context(
                    Slurm.open(local, home.files.scratch, cluster, most_cores=offer.cores, sandbox=sandbox_name)
                )
            serving = Serving(Site(url), token, offer, home, backend)
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: serving.stopping.set())
            welcome = serving.greet()
            trust = "trusted" if welcome.trusted else "your own: its results are marked as uploads are"
            say(
                f"The runner {welcome.name} ({trust}) is {'paused at' if welcome.paused else 'taking jobs from'} {url}."
            )
            serving.serve()
    except (Refused, Away) as error:
        fail(error)


def address_and_token(*, allow_http: bool) -> tuple[str, str]:
    """Raises ValueError."""
    from shoal.client import ShoalError
    from shoal.client.addresses import server_of

    url, token = env_vars.text("SHOAL_URL"), env_vars.text("SHOAL_TOKEN")
    if not (url and token):
        raise ValueError(
            "Set SHOAL_URL to the site's address, and SHOAL_TOKEN to the runner's token. Its Runners page makes one."
        )
    if not (token.isascii() and token.isprintable()):
        raise ValueError("The token holds characters that no token has. Copy it again.")
    try:
        url = server_of(url)
    except ShoalError as error:
        raise ValueError(str(error)) from None
    if url.startswith("http://") and not (allow_http or _is_loopback(urlsplit(url).hostname or "")):
        raise ValueError(
            f"Over {url}, anyone on the network could read the token and forge results. Use https://, or --allow-http."
        )
    return url, token


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
