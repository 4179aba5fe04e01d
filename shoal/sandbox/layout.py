"""The file system that a command sees, as a list of steps that either sandbox carries out."""

import os
import site
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .command import MB, Command, Devices, Mount
from .environment import DRIVER_LIBRARIES, OWN_FOLDER, USER_NAME, User

# An action, the path inside the sandbox, and the action's argument (a source, a size, a text) or "".
Step = tuple[str, str, str]

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
# For finding hosts and trusting them.
NETWORK = (
    *("/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/gai.conf", "/etc/ssl/certs", "/etc/ssl/cert.pem"),
    *("/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates"),
)
DEVICES = ("null", "zero", "full", "random", "urandom")
STREAMS = {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}
OWN_PACKAGES = ("shoal", "verifiers")
ENVIRONMENT_PARTS = ("bin", "lib", "lib64", "pyvenv.cfg")
INSIDE = Path(__file__).resolve().parent / "inside"
MAX_LINKS = 40
# Where bubblewrap builds a command's own root, for the first process to move into.
NEW_ROOT = f"{OWN_FOLDER}/root"
# The files of /etc that differ for each command. A root sees them if its own are links into `OWN_ETC`.
ETC_FILES = ("passwd", "group", "hosts")
OWN_ETC = f"{OWN_FOLDER}/etc"


def place(mount: Mount) -> str:
    """Where a mount goes: at its target, unless that would cover the Python environment, which cannot move."""
    python = [Path(sys.prefix), Path(sys.base_prefix)]
    top = Path(*Path(mount.target).parts[:2])
    covers = any(path.is_relative_to(top) or path.resolve().is_relative_to(top) for path in python)
    # The whole top folder moves, so that mounts inside one another stay so.
    return f"/sandbox{mount.target}" if covers and top != Path("/tmp") else mount.target


def plan(command: Command, user: User) -> list[Step]:
    """Every step from an empty root to the command's file system, in order."""
    hidden = {path.resolve() for path in command.hidden}
    steps = [*_basics(command, user), *_devices(command.devices), *_mounts(command.mounts, hidden)]
    if command.root is None:
        return _in_order([*_for_first_process(hidden, [*command.shown, *map(Path, NETWORK * command.network)]), *steps])
    return _in_order([*_root(command.root.folder, steps), *steps])


def staged(steps: Sequence[Step], command: Command) -> list[Step]:
    """The steps of a command with a root of its own, moved to `NEW_ROOT` within a view of the host's system.

    The first process starts with privileges, so it must start on the host's libraries and never on the root's.
    """
    host = _for_first_process({path.resolve() for path in command.hidden})
    around = _in_order([*host, ("proc", "/proc", ""), ("mask", NEW_ROOT, "")])
    first_seal = next(number for number, step in enumerate(around) if step[0] == "seal")
    inner = [(action, NEW_ROOT + path.rstrip("/"), argument) for action, path, argument in steps]
    return [*around[:first_seal], *inner, *around[first_seal:]]


def _in_order(steps: list[Step]) -> list[Step]:
    steps.sort(key=lambda step: len(Path(step[1]).parts))
    # Masks and the root are sealed last, because later steps make their mount points in them.
    seals = [("seal", path, "") for action, path, _ in steps if action == "mask"]
    return [*_with_parents(steps), *seals, ("seal", "/", "")]


def make_mount_points(mounts: Sequence[Mount]) -> None:
    """Give a mount inside another a real folder to land on: a link there would lead the set-up astray."""
    for inner in mounts:
        outers = [mount for mount in mounts if Path(mount.target) in Path(inner.target).parents]
        if not outers:
            continue
        outer = max(outers, key=lambda mount: len(mount.target))
        point = outer.source
        for name in Path(inner.target).relative_to(outer.target).parts:
            point /= name
            if point.is_symlink() or not point.is_dir():
                if outer.writable:
                    point.unlink(missing_ok=True)
                point.mkdir()
                point.chmod(0o755)


def _basics(command: Command, user: User) -> Iterator[Step]:
    # Both are held in memory. A little over the limit, so that a full folder shows as a limit passed.
    size = str((min(command.limits.disk_mb, command.limits.memory_mb) + 1) * MB)
    yield "proc", "/proc", ""
    yield "scratch", "/tmp", size
    yield "scratch", "/dev/shm", size
    yield from (("device", f"/dev/{name}", f"/dev/{name}") for name in DEVICES)
    yield from (("link", f"/dev/{name}", f"/proc/self/fd{number}") for name, number in STREAMS.items())
    etc = OWN_ETC if command.root else "/etc"
    yield "file", f"{etc}/passwd", f"{USER_NAME}:x:{user.uid}:{user.gid}::/tmp:/bin/sh\n"
    yield "file", f"{etc}/group", f"{USER_NAME}:x:{user.gid}:\n"
    if command.network and Path("/etc/hosts").exists():
        yield "read", f"{etc}/hosts", "/etc/hosts"
    else:
        yield "file", f"{etc}/hosts", f"127.0.0.1 localhost {USER_NAME}\n"


def _devices(devices: Devices | None) -> Iterator[Step]:
    if devices is None:
        return
    yield from (("device", f"/dev/{node.name}", str(node)) for node in devices.nodes)
    for folder, files in ((DRIVER_LIBRARIES, devices.libraries), (f"{OWN_FOLDER}/bin", devices.programs)):
        yield from (("read", f"{folder}/{file.name}", str(file.resolve())) for file in files)
    yield from (_as_it_is(path, str(path)) for path in devices.facts)


def _root(folder: Path, others: Sequence[Step]) -> Iterator[Step]:
    """Whatever is at the top of `folder`, but for the names that other steps use.

    So nothing is mounted inside it, where one of its links could lead the set-up astray.
    """
    taken = {Path(path).parts[1] for _, path, _ in others}
    yield from (_as_it_is(path, f"/{path.name}") for path in folder.resolve().iterdir() if path.name not in taken)


def _as_it_is(path: Path, inside: str) -> Step:
    return ("link", inside, str(path.readlink())) if path.is_symlink() else ("read", inside, str(path))


def _for_first_process(hidden: set[Path], shown: Sequence[Path] = ()) -> Iterator[Step]:
    yield from _system(hidden, shown)
    yield "read", f"{OWN_FOLDER}/{INSIDE.name}", str(INSIDE)
    if sys.prefix == sys.base_prefix:
        # Outside a virtual environment, `python` may be missing or be another version.
        yield "link", f"{OWN_FOLDER}/bin/python", sys.executable


def _system(hidden: set[Path], also: Sequence[Path]) -> Iterator[Step]:
    """Show the system and Python without the hidden paths. The rule nearest above a path decides about it."""
    packages = [Path(folder) for folder in site.getsitepackages([sys.prefix, sys.base_prefix])]
    wanted = [path for path in (*map(Path, SYSTEM), *_python_folders(hidden), *packages, *also) if path.exists()]
    own = {(folder / name).resolve() for folder in packages for name in OWN_PACKAGES}
    rules = {path: False for path in hidden | own if path.exists()} | {path.resolve(): True for path in wanted}

    def shown_from_above(path: Path) -> bool:
        return next((rules[parent] for parent in path.parents if parent in rules), False)

    for path, shown in rules.items():
        if shown != shown_from_above(path):
            yield ("read", str(path), str(path)) if shown else _mask(path, path)
    for link in dict.fromkeys(link for path in (*wanted, Path(sys.executable)) for link in _links_to(path)):
        if not shown_from_above(link):
            yield "link", str(link), str(link.readlink())


def _python_folders(hidden: set[Path]) -> Iterator[Path]:
    for prefix in (Path(sys.prefix), Path(sys.base_prefix)):
        # `python -m venv .` makes one folder both the environment and the checkout.
        yield from [prefix / name for name in ENVIRONMENT_PARTS] if prefix.resolve() in hidden else [prefix]


def _links_to(path: Path) -> Iterator[Path]:
    """Every symbolic link that is followed on the way to `path`."""
    for _ in range(MAX_LINKS):
        step = next((step for step in (*reversed(path.parents), path) if step.is_symlink()), None)
        if step is None:
            return
        link = Path(os.path.normpath(step))
        yield link
        path = link.parent / link.readlink() / path.relative_to(step)


def _mounts(mounts: Sequence[Mount], hidden: set[Path]) -> Iterator[Step]:
    for mount in mounts:
        source, target = mount.source.resolve(), place(mount)
        yield "write" if mount.writable else "read", target, str(source)
        beneath = {path for path in hidden if source in path.parents and path.exists()}
        for path in beneath:
            if beneath.isdisjoint(path.parents):
                yield _mask(path, target / path.relative_to(source))


def _mask(path: Path, inside: Path) -> Step:
    return ("mask", str(inside), "") if path.is_dir() else ("read", str(inside), os.devnull)


def _with_parents(steps: Iterable[Step]) -> Iterator[Step]:
    """Make each parent folder by a step of its own: bubblewrap's implicit ones can be closed to other users."""
    made = {Path("/")}
    for step in steps:
        path = Path(step[1])
        yield from (("folder", str(parent), "") for parent in reversed(path.parents) if parent not in made)
        made.update(path.parents, [path])
        yield step
