"""Trying everything that `shoal runner` needs of this machine, and saying how to fix what fails. It takes no job."""

import os
import shutil
import stat
import time
from collections.abc import Callable
from functools import partial

from pydantic import ValidationError

from shoal.core import env_vars, limits
from shoal.core.diagnoses import Diagnosis, Unwell, diagnose, require_locks
from shoal.core.redacting import redacted
from shoal.files import scratch
from shoal.runner import gpus, nvidia
from shoal.runner.backends.base import OnLog
from shoal.runner.backends.local import Local
from shoal.runner.backends.slurm import commands, trial
from shoal.runner.backends.slurm.backend import Slurm
from shoal.runner.errors import BadRequirements, GpusUnavailable, InstallerFailed
from shoal.runner.hardware import hardware
from shoal.runner.images import unpacking
from shoal.runner.protocol import RELEASE, Welcome
from shoal.runner.remote.home import Home
from shoal.runner.remote.site import Away, Refused, Site
from shoal.sandbox import Command, Interrupted, Limits, Sandbox, Unavailable, choose
from shoal.sandbox.choice import LAST_RESORT
from verifiers.text import joined

_ANSWER_SECONDS = 30


def examine(
    address_and_token: Callable[[], tuple[str, str]], slurm: commands.Options | None, gpus_each: int, on_log: OnLog
) -> list[Diagnosis]:
    """`address_and_token` raises ValueError. `on_log` is told why a trial allocation waits."""
    sandbox = diagnose("sandbox", _sandbox_works, "See docs/operate/sandbox.md.")
    home = diagnose("home", _home, "Set SHOAL_HOME to a folder that this user may write, and correct the variables.")

    def given(needed: list[Diagnosis], name: str, check: Callable[[], str], fix: str) -> Diagnosis:
        if failed := [each.check for each in needed if each.state == "failed"]:
            return Diagnosis(name, "skipped", f"This needs the {' and the '.join(failed)}.")
        return diagnose(name, check, fix)

    return [
        *_site_and_token(address_and_token),
        sandbox,
        home,
        given([home], "disk", _disk, "Check the volume of SHOAL_HOME."),
        given([home], "packages", _packages, "Check SHOAL_PACKAGE_INDEX."),
        given([sandbox], "images", _images, "Install skopeo and umoci again."),
        given([sandbox, home], "slurm", partial(_slurm, slurm, gpus_each, on_log), "Check that `sinfo` answers.")
        if slurm
        else given([sandbox], "gpus", _gpus, "Check that `nvidia-smi` works for this user."),
    ]


def _site_and_token(address_and_token: Callable[[], tuple[str, str]]) -> list[Diagnosis]:
    def no_site(detail: object, fix: str) -> list[Diagnosis]:
        return [
            Diagnosis("site", "failed", redacted(str(detail)), fix),
            Diagnosis("token", "skipped", "This needs the site."),
        ]

    try:
        url, token = address_and_token()
    except ValueError as error:
        return no_site(error, "Set SHOAL_URL and SHOAL_TOKEN as the runner will have them.")
    try:
        welcome = Welcome.model_validate_json(Site(url).request("GET", "", token, timeout=_ANSWER_SECONDS))
    except Away as error:
        fix = "Check SHOAL_URL and the firewall. Set HTTPS_PROXY for a proxy, or SSL_CERT_FILE for a private authority."
        return no_site(f"{url} does not answer: {error}", fix)
    except (Refused, ValidationError) as error:
        code = error.code if isinstance(error, Refused) else ""
        if code == "bad_token":
            fix = "Copy the token again, or add a runner on the site's Runners page."
            return [Diagnosis("site", "ok", f"{url} answers."), Diagnosis("token", "failed", str(error), fix)]
        if code == "other_release":
            return no_site(error, "Install Shoal from the commit that the site runs.")
        detail = error if isinstance(error, Refused) else f"{url} does not answer as a Shoal site does."
        return no_site(detail, "Set SHOAL_URL to the site's own address. Its proxy must pass /runner/ on.")
    whose = f"It is that of {welcome.name}, {'a trusted runner' if welcome.trusted else 'your own runner'}."
    return [
        Diagnosis("site", "ok", f"{url} answers, and is Shoal {RELEASE}, as this machine is."),
        Diagnosis("token", "warning", f"{whose} That is paused.", "Resume it on the Runners page.")
        if welcome.paused
        else Diagnosis("token", "ok", whose),
    ]


def _sandbox_name() -> str:
    return env_vars.text("SHOAL_SANDBOX", "auto")


def _sandbox() -> Sandbox:
    return choose(_sandbox_name())


def _sandbox_works() -> str:
    try:
        sandbox = _sandbox()
    except Unavailable as error:
        detail = str(error).removesuffix(LAST_RESORT).strip()  # That option is a server's.
        raise Unwell("failed", detail, "See docs/operate/sandbox.md. Until then, no job runs here.") from None
    if not sandbox.isolates:
        raise Unwell("warning", "Jobs run with no sandbox. A trusted runner is refused so.", "Unset SHOAL_SANDBOX.")
    return f"{sandbox.name} ran Python."


def _home() -> str:
    folder = Home.open().folder
    require_locks(folder)
    if (status := folder.stat()).st_uid != os.geteuid():
        fix = f"Run Shoal as its owner, or: chown -R {os.geteuid()} {folder}"
        raise Unwell("failed", f"{folder} is another user's.", fix)
    if stat.S_IMODE(status.st_mode) & 0o077:
        raise Unwell("warning", f"Other users may look into {folder}, where jobs run.", f"chmod 700 {folder}")
    return f"{folder} is this user's alone, and can be written and locked."


def _disk() -> str:
    home = Home.open()
    free = shutil.disk_usage(home.folder).free
    detail = f"{free / limits.GB:,.1f} GB is free in {home.folder}."
    if free < 10 * limits.GB:
        fix = "Make room, move SHOAL_HOME, or lower SHOAL_CACHE_GB and SHOAL_ENVIRONMENTS_GB."
        raise Unwell("warning" if home.has_room() else "failed", detail, fix)
    return detail


def _packages() -> str:
    home, deadline = Home.open(), time.monotonic() + _ANSWER_SECONDS
    uv = home.environments.uv
    with scratch.temporary(home.files.scratch, "trial") as work:
        (work / "asked.in").write_text("packaging")
        try:
            uv.pip(work, lambda: time.monotonic() > deadline, "compile", "--no-cache", "--no-deps", "asked.in")
        except (InstallerFailed, BadRequirements, Interrupted) as error:
            detail = f"A trial found no wheel of `packaging`. {limits.one_line(str(error)) or 'There was no answer.'}"
            fix = "Set SHOAL_PACKAGE_INDEX to a mirror of PyPI, or HTTPS_PROXY. Until then, no job gets its packages."
            raise Unwell("failed" if uv.index else "warning", detail, fix) from None
    return f"{uv.index or 'PyPI'} answers."


def _images() -> str:
    if obstacle := unpacking.obstacle(_sandbox()):
        fix = "Install skopeo and umoci: from apt, or from conda-forge, which needs no root."
        detail = f"This machine takes no job that names an image, as {obstacle}."
        raise Unwell("warning", detail, fix if unpacking.missing_tools() else "Unset SHOAL_SANDBOX.")
    return "skopeo and umoci are installed."


def _gpus() -> str:
    try:
        if not (found := gpus.find()):
            if nvidia.present():
                fix = f"Check {gpus.VISIBLE}. A GPU that MIG has divided is never lent."
                raise Unwell("warning", "None of this machine's GPUs is lent.", fix)
            raise Unwell("skipped", "No GPU is lent, as nvidia-smi is not installed or lists none.")
        devices = nvidia.devices(found)
    except GpusUnavailable as error:
        fix = "Install NVIDIA's driver, and restart the machine. Until then, it takes only jobs that need no GPU."
        raise Unwell("failed", str(error), fix) from None
    if (sandbox := _sandbox()).isolates:
        look = Command(["nvidia-smi", "--list-gpus"], "/", [], Limits(wall_s=60, memory_mb=1024), devices=devices)
        if (outcome := sandbox.start(look).wait()).exit_code != 0:
            detail = f"nvidia-smi fails in the sandbox: {outcome.log.decode(errors='replace')[-300:].strip()}"
            raise Unwell("failed", detail, "Let this user, and its service or container, open /dev/nvidia*.")
    has = hardware(found)
    return f"{joined(has.gpus)}, with the driver {has.driver}."


def _slurm(options: commands.Options, gpus_each: int, on_log: OnLog) -> str:
    if missing := commands.missing_programs():
        raise Unwell("failed", f"This machine lacks {joined(missing)}.", "Use a login node, with Slurm on the PATH.")
    commands.longest_minutes(options.partition, lambda: False)  # It fails at once if the controller is away.
    home = Home.open()
    local = Local(_sandbox(), home.environments, home.hidden)
    with Slurm.open(local, home.files.scratch, options, most_cores=1, sandbox=_sandbox_name()) as slurm:
        return trial.try_out(slurm, gpus=min(1, gpus_each), on_log=on_log)
