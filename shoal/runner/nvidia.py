"""NVIDIA's driver: which GPUs it has, and what of the host a sandbox must show for CUDA to use some of them."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from shoal.runner.errors import GpusUnavailable
from shoal.sandbox import Devices

DEV, SYS = Path("/dev"), Path("/sys")
_NEEDED_NODES, _OTHER_NODES = ("nvidiactl", "nvidia-uvm"), ("nvidia-uvm-tools",)
# The driver's libraries for computing. Those of the CUDA toolkit come with a job's packages or image.
_LIBRARY = re.compile(
    r"lib(cuda|cudadebugger|nvidia-(ml|cfg|nscq|opencl|gpucomp|ptxjitcompiler|fatbinaryloader|allocator|compiler"
    r"|pkcs11|pkcs11-openssl3|nvvm\d*|tileiras))\.so[.\d]*"
)
# CUDA looks for its modules and for the machine's memory nodes, and NCCL for its processors.
_FACTS = ("module/nvidia", "module/nvidia_uvm", "devices/system/cpu", "devices/system/memory", "devices/system/node")


@dataclass(frozen=True)
class Gpu:
    name: str
    memory_mb: int
    driver: str
    uuid: str
    # The N of /dev/nvidiaN, which need not be its index.
    minor: int
    pci_address: str
    # Divided by MIG. Its node would give a job all of its parts.
    partitioned: bool = False


def present() -> list[Gpu]:
    """In the order of their indexes. A machine without `nvidia-smi` has none."""
    if shutil.which("nvidia-smi") is None:
        return []
    try:
        report = ElementTree.fromstring(_output_of("nvidia-smi", "--query", "--xml-format"))
        return [_described(gpu, report.findtext("driver_version", "")) for gpu in report.findall("gpu")]
    except (ElementTree.ParseError, ValueError) as error:
        raise GpusUnavailable(f"nvidia-smi does not describe GPUs that have device nodes: {error}") from None


def _described(gpu: ElementTree.Element, driver: str) -> Gpu:
    domain, _, rest = gpu.findtext("pci/pci_bus_id", "").lower().partition(":")
    return Gpu(
        name=gpu.findtext("product_name", ""),
        # One that shares the machine's memory reports none.
        memory_mb=int(re.sub(r"\D", "", gpu.findtext("fb_memory_usage/total", "")) or 0),
        driver=driver,
        uuid=gpu.findtext("uuid", ""),
        minor=int(gpu.findtext("minor_number", "")),
        pci_address=f"{int(domain, 16):04x}:{rest}",
        partitioned=gpu.findtext("mig_mode/current_mig") == "Enabled",
    )


def devices(gpus: Sequence[Gpu]) -> Devices:
    """What a sandbox needs for these GPUs and no other. Raises GpusUnavailable if a part of the driver is missing."""
    if not (DEV / "nvidia-uvm").exists():
        # CUDA has this setuid program load the module on first use, which it cannot do from a sandbox.
        with suppress(GpusUnavailable):
            _output_of("nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0")
    nodes = [DEV / name for name in (*_NEEDED_NODES, *(f"nvidia{gpu.minor}" for gpu in gpus))]
    for node in nodes:
        if not node.exists():
            raise GpusUnavailable(f"{node} is missing. As root, run: nvidia-modprobe -u -c=0 && nvidia-smi")
        if not (node.stat().st_mode & 0o006 == 0o006 if os.geteuid() == 0 else os.access(node, os.R_OK | os.W_OK)):
            raise GpusUnavailable(f"The user that jobs run as may not read and write {node}.")
    return Devices(
        nodes=[*nodes, *(DEV / name for name in _OTHER_NODES if (DEV / name).exists())],
        libraries=_libraries(),
        programs=[Path(found)] if (found := shutil.which("nvidia-smi")) else [],
        facts=[path for path in dict.fromkeys(_facts(gpus)) if path.exists()],
    )


def _libraries() -> list[Path]:
    """The first of each name, where the host's loader would look."""
    folders = [Path(folder) for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder.startswith("/")]
    # The toolkit's stubs have the driver's names, and only serve for linking.
    paths = [path for folder in folders if folder.name != "stubs" for path in sorted(folder.glob("lib*.so*"))]
    with suppress(GpusUnavailable):
        cached = _output_of(shutil.which("ldconfig") or "/sbin/ldconfig", "--print-cache")
        paths += map(Path, re.findall(r"\(libc6,(?:x86-64|AArch64).*\) => (.+)", cached))
    found = {path.name: path for path in reversed(paths) if _LIBRARY.fullmatch(path.name) and path.is_file()}
    if "libcuda.so.1" not in found:
        raise GpusUnavailable("The driver's libcuda.so.1 is neither in ldconfig's cache nor on LD_LIBRARY_PATH.")
    # The driver opens some of its parts by their full names.
    return list(({path.resolve().name: path.resolve() for path in found.values()} | found).values())


def _facts(gpus: Sequence[Gpu]) -> Iterator[Path]:
    yield from (SYS / name for name in _FACTS)
    for gpu in gpus:
        link = SYS / "bus/pci/devices" / gpu.pci_address
        bus = SYS / "class/pci_bus" / gpu.pci_address.rpartition(":")[0]
        yield from (link, link.resolve(), bus, bus.resolve())


def _output_of(*argv: str) -> str:
    try:
        ran = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GpusUnavailable(f"{argv[0]} did not answer: {error}") from None
    if ran.returncode:
        raise GpusUnavailable(f"{argv[0]} failed: {' '.join((ran.stdout + ran.stderr).split())[:300]}")
    return ran.stdout
