"""The sandboxes. Each only makes the namespaces; `inside/` does the rest, the same way for all."""

import os
import shutil
import stat
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack

from . import layout
from .command import MB, Command, Mount
from .environment import OWN_FOLDER, USER_NAME, User, pick_user, variables
from .inside.init import NICENESS, Orders
from .launching import Launch, by_program
from .running import Running
from .trees import hand_over

# The kernel refuses a little past the limit, so that the watchdog can see it passed and name it as the cause.
SPARE_PROCESSES = 8
# What the first process needs in order to read its own code and stop being root.
ROOT_CAPABILITIES = ("CAP_DAC_OVERRIDE", "CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP")


class Sandbox(ABC):
    """A way to run commands. Get one from `choose`."""

    name: str
    isolates: bool

    @abstractmethod
    def locate(self, mount: Mount) -> str:
        """Where the command will find this mount."""

    def start(self, command: Command) -> Running:
        """Start the command and return at once. A failure to set up shows as the ending BROKEN."""
        return Running(command, lambda cleanup: self._prepare(command, cleanup))

    @abstractmethod
    def _prepare(self, command: Command, cleanup: ExitStack) -> Launch:
        """Get the host ready. `cleanup` is closed once the launcher has started."""


class Unsandboxed(Sandbox):
    """Limits without isolation, for code that the operator trusts."""

    name = "none"
    isolates = False

    def locate(self, mount: Mount) -> str:
        return str(mount.source.absolute())

    def _prepare(self, command: Command, cleanup: ExitStack) -> Launch:
        if command.root is not None:
            raise OSError("a command with a root of its own needs bubblewrap or unshare.")
        return by_program(_first_process(str(layout.INSIDE.parent)), command, _orders(command, isolated=False))


class Isolating(Sandbox):
    """A sandbox made of Linux namespaces by an outside program."""

    isolates = True
    program: str

    def locate(self, mount: Mount) -> str:
        return layout.place(mount)

    def find_program(self) -> str | None:
        return shutil.which(self.program) or shutil.which(self.program, path=os.defpath)

    def _prepare(self, command: Command, cleanup: ExitStack) -> Launch:
        user = pick_user()
        layout.make_mount_points(command.mounts)
        orders = _orders(command, isolated=True)
        if user.counted_alone:
            orders["processes"] = command.limits.processes + SPARE_PROCESSES
        if user.uid != os.geteuid():
            orders["user"] = user.uid
            _open_to(user, command.mounts)
        return self._launch(command, layout.plan(command, user), orders, cleanup)

    @abstractmethod
    def _launch(self, command: Command, steps: list[layout.Step], orders: Orders, cleanup: ExitStack) -> Launch:
        """How the namespaces are made, and the orders for the first process."""


class Bubblewrap(Isolating):
    name = "bubblewrap"
    program = "bwrap"

    def _launch(self, command: Command, steps: list[layout.Step], orders: Orders, cleanup: ExitStack) -> Launch:
        # No --die-with-parent: it fires when the starting *thread* ends. The first process watches the worker.
        argv = [
            self.find_program() or self.program,
            "--unshare-pid",
            "--unshare-ipc",
            "--unshare-uts",
            "--unshare-cgroup-try",
        ]
        argv += [] if command.network else ["--unshare-net"]
        argv += ["--as-pid-1", "--hostname", USER_NAME, "--chdir", "/", "--cap-drop", "ALL"]
        if orders["user"] is None:
            argv += ["--unshare-user"]
        else:
            argv += [word for capability in ROOT_CAPABILITIES for word in ("--cap-add", capability)]
        if command.root is not None:
            # The first is for moving into it, and the second for giving up the first for good.
            argv += ["--cap-add", "CAP_SYS_ADMIN", "--cap-add", "CAP_SETPCAP"]
            steps, orders["root"] = layout.staged(steps, command), layout.NEW_ROOT
        files = {path: _readable(text, cleanup) for action, path, text in steps if action == "file"}
        for action, path, argument in steps:
            argv += _bubblewrap_options(action, path, str(files[path]) if action == "file" else argument)
        return by_program([*argv, "--", *_first_process(OWN_FOLDER)], command, orders, tuple(files.values()))


class Unshare(Isolating):
    name = "unshare"
    program = "unshare"

    def _launch(self, command: Command, steps: list[layout.Step], orders: Orders, cleanup: ExitStack) -> Launch:
        argv = [self.find_program() or self.program, "--mount", "--pid", "--ipc", "--uts", "--cgroup", "--fork"]
        argv += [] if command.network else ["--net"]
        if orders["user"] is None:
            argv += ["--user", "--map-current-user", "--keep-caps"]
        orders["steps"], orders["hostname"] = steps, USER_NAME
        return by_program([*argv, "--", *_first_process(str(layout.INSIDE.parent))], command, orders)


def _first_process(folder: str) -> list[str]:
    code = f"import sys; sys.path.append({folder!r}); from inside.init import main; main()"
    return [sys.executable, "-I", "-S", "-X", "utf8", "-c", code]


def _orders(command: Command, *, isolated: bool) -> Orders:
    env = variables(command, isolated=isolated)
    return Orders(
        argv=[os.fsencode(word) for word in command.argv],
        env={os.fsencode(name): os.fsencode(value) for name, value in env.items()},
        cwd=os.fsencode(command.cwd),
        file_bytes=(command.limits.disk_mb + 1) * MB,
        niceness=0 if command.attended else NICENESS,
        isolated=isolated,
        memory_files=command.devices is not None,
        network=command.network,
        shielded=False,
        processes=None,
        user=None,
        steps=[],
        hostname="",
        root="",
    )


def _open_to(user: User, mounts: Sequence[Mount]) -> None:
    for mount in mounts:
        source = mount.source.resolve()
        if mount.writable:
            hand_over(source, user.uid)
        elif (mode := stat.S_IMODE(source.stat().st_mode)) & 0o005 != 0o005:
            # Temporary folders are made with mode 0700.
            source.chmod(mode | 0o055)


def _readable(text: str, cleanup: ExitStack) -> int:
    """A descriptor from which a short text can be read."""
    reader, writer = os.pipe()
    cleanup.callback(os.close, reader)
    with os.fdopen(writer, "w") as stream:
        stream.write(text)
    return reader


def _bubblewrap_options(action: str, path: str, argument: str) -> list[str]:
    return {
        "folder": ["--dir", path],
        "file": ["--perms", "0644", "--file", argument, path],
        "link": ["--symlink", argument, path],
        "read": ["--ro-bind", argument, path],
        "write": ["--bind", argument, path],
        "device": ["--dev-bind", argument, path],
        "proc": ["--proc", path],
        "scratch": ["--perms", "1777", "--size", argument, "--tmpfs", path],
        "mask": ["--tmpfs", path],
        "seal": ["--remount-ro", path],
    }[action]
