"""A route's requirements.txt on one's own machine: as on the server, wheels in front of Shoal's own packages."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from shoal.cli.terminal import note
from shoal.client import ShoalError
from shoal.client.checkout import Checkout
from shoal.core import durable
from shoal.runner.packages import wheels
from shoal.runner.packages.requirements import NAME, BadRequirements, requirements_in


def packages_for(checkout: Checkout) -> Path | None:
    """The folder to put on PYTHONPATH, built on first use. None if the route asks for nothing."""
    try:
        asked = requirements_in(checkout.root)
    except BadRequirements as error:
        raise ShoalError(str(error), code="bad_requirements") from error
    if not asked:
        return None
    identity = hashlib.sha256(wheels.identity(asked).encode()).hexdigest()[:16]
    folder = checkout.git_path("shoal-packages") / identity
    if not folder.exists():
        note(f"Installing {NAME} into {folder.parent}.")
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as work:
            (draft := Path(work, "packages")).mkdir()
            try:
                wheels.install(asked, work=Path(work), target=draft, uv_pip=_uv, failure_of=_failure_of)
            except BadRequirements as error:
                raise ShoalError(str(error), code="bad_requirements") from error
            if not folder.exists():  # Another run may have built it meanwhile.
                durable.rename(draft, folder)
    return folder


def _failure_of(program: str, packages: Path) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-c", program],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": str(packages.resolve()), "SHOAL_TOKEN": ""},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
    return done.stdout if done.returncode else None


def _uv(command: str, *arguments: str | Path) -> None:
    options = ["--quiet", "--color=never", "--only-binary=:all:", f"--python={sys.executable}"]
    # Outside the checkout, uv takes the user's own settings and none that a route has committed.
    done = subprocess.run(
        [find_uv_bin(), "pip", command, *options, *arguments],
        cwd="/",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if done.returncode:
        advice = "With --no-install, the run uses only the packages that you have."
        detail = f"{NAME} cannot be installed from wheels. {advice}\n{done.stderr.strip()}"
        raise ShoalError(detail, code="bad_requirements")
