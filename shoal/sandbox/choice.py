"""Find a sandbox that works on this machine, or say why none does."""

import os
import sys
from functools import cache
from pathlib import Path

from .command import Command, Limits
from .sandboxes import Bubblewrap, Isolating, Sandbox, Unsandboxed, Unshare

ISOLATING: dict[str, Isolating] = {sandbox.name: sandbox for sandbox in (Bubblewrap(), Unshare())}
LAST_RESORT = "If you trust everyone who can push, --trust-code runs their code without a sandbox."
APPARMOR = "kernel/apparmor_restrict_unprivileged_userns"
# A kernel setting, the value with which it blocks the sandbox, and the remedy.
BLOCKING_SETTINGS = (
    (
        APPARMOR,
        "1",
        "Ubuntu's AppArmor policy restricts user namespaces. Install bubblewrap and give it a profile, as "
        "docs/operate/sandbox.md shows, or run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0",
    ),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "User namespaces are switched off. Run: sudo sysctl kernel.unprivileged_userns_clone=1",
    ),
    (
        "user/max_user_namespaces",
        "0",
        "User namespaces are switched off. Run: sudo sysctl user.max_user_namespaces=10000",
    ),
)
IN_A_CONTAINER = (
    "A default Docker container may not make namespaces. Run it as a user other than root, with "
    "--security-opt seccomp=unconfined --security-opt apparmor={profile} --security-opt systempaths=unconfined."
)
# Ubuntu's policy restricts just those processes that have no profile, so `unconfined` cannot get past it.
ON_UBUNTU = (
    "The host's AppArmor policy restricts user namespaces. So first, on the host, save `abi <abi/4.0>, "
    "profile shoal flags=(unconfined) { userns, }` as /etc/apparmor.d/shoal, and run: "
    "sudo apparmor_parser --replace /etc/apparmor.d/shoal"
)
ROOT = Path("/")


class Unavailable(Exception):
    """No sandbox of the kind asked for works here. The message says why, and how to fix it."""


class NoSuchSandbox(Unavailable):
    pass


def choose(name: str = "auto") -> Sandbox:
    """Return a sandbox that has been seen to work. "auto" is bubblewrap, else unshare, and never "none"."""
    if name == Unsandboxed.name:
        return Unsandboxed()
    if name != "auto" and name not in ISOLATING:
        raise NoSuchSandbox(f"There is no sandbox called {name!r}. Choose auto, bubblewrap, unshare or none.")
    if (system := sys.platform) != "linux":
        raise Unavailable(
            f"The sandbox needs Linux namespaces, which {'macOS' if system == 'darwin' else system} does not have. "
            f"Run Shoal in a Linux virtual machine. {LAST_RESORT}"
        )
    faults = []
    for sandbox in ISOLATING.values() if name == "auto" else [ISOLATING[name]]:
        if (fault := _probe(sandbox)) is None:
            return sandbox
        faults.append(f"  {sandbox.name}: {fault}")
    raise Unavailable("\n".join(["The sandbox does not work on this machine.", *faults, _remedy(), LAST_RESORT]))


def still_works(sandbox: Sandbox) -> bool:
    """`choose` tries each sandbox only once, and an upgrade of the machine can break one since."""
    return not isinstance(sandbox, Isolating) or _try(sandbox) is None


def _try(sandbox: Isolating) -> str | None:
    """Run Python in the sandbox, and return what went wrong."""
    if sandbox.find_program() is None:
        return f"{sandbox.program} is not installed."
    # Listing the packages shows up an environment that the command's user may not read.
    code = "import os, site; [os.listdir(path) for path in site.getsitepackages() if os.path.isdir(path)]"
    command = Command([sys.executable, "-c", code], "/", [], Limits(wall_s=30, memory_mb=256))
    outcome = sandbox.start(command).wait()
    if outcome.exit_code == 0:
        return None
    lines = outcome.log.decode(errors="replace").strip().splitlines()
    return lines[-1] if lines else f"a trial command ended as '{outcome.ending}' with no message."


_probe = cache(_try)


def _remedy() -> str:
    if os.geteuid() == 0:
        for prefix in (sys.prefix, sys.base_prefix):
            if Path(prefix).stat().st_mode & 0o005 != 0o005:
                return f"Commands run as an unprivileged user, who cannot read Python. Run: chmod -R a+rX {prefix}"
    remedies = {setting: remedy for setting, blocking, remedy in BLOCKING_SETTINGS if _is_set(setting, blocking)}
    if (ROOT / ".dockerenv").exists() or (ROOT / "run/.containerenv").exists():
        restricted = remedies.pop(APPARMOR, None) is not None
        options = IN_A_CONTAINER.format(profile="shoal" if restricted else "unconfined")
        return "\n".join([options, *[ON_UBUNTU] * restricted, *(f"On the host: {each}" for each in remedies.values())])
    in_general = "Install bubblewrap 0.7 or later, and let this user make user namespaces: see docs/operate/sandbox.md."
    return "\n".join(remedies.values()) or in_general


def _is_set(setting: str, value: str) -> bool:
    try:
        return Path(ROOT, "proc/sys", setting).read_text().strip() == value
    except PermissionError:
        return setting == APPARMOR  # Only kernels that restrict by default have it at all.
    except OSError:
        return False
