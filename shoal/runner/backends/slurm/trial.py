"""A trial allocation, for `shoal doctor`."""

import time

from shoal.core.diagnoses import Unwell
from shoal.files import scratch
from shoal.runner.backends.base import NoAllocation, OnLog, OutOfTime, Preempted, Task
from shoal.runner.backends.slurm.backend import Slurm
from shoal.runner.folders import folders_in
from shoal.runner.job_config import Resources
from shoal.sandbox import Broken, Interrupted, Killed, require_own_ending
from verifiers.text import joined

_MINUTES = 10
_COPY = 'python -c "import numpy" && cp "$SHOAL_DATA/word" "$SHOAL_OUTPUT"'


def try_out(slurm: Slurm, *, gpus: int, on_log: OnLog) -> str:
    """Say what was seen to work, or raise Unwell."""
    deadline = time.monotonic() + 60 * _MINUTES
    with scratch.temporary(slurm.shared, "trial") as work:
        folders = folders_in(work)
        (folders.data / "word").write_text(work.name)
        (folders.data / "word").chmod(0o644)
        command = _COPY + " && nvidia-smi" * bool(gpus)
        task = Task(command, folders, Resources(timeout_s=120, memory_mb=512, cores=1, gpus=gpus), [], ["word"], {})
        try:
            report = slurm.run(task, on_log=on_log, should_stop=lambda: time.monotonic() > deadline)
            outcome = require_own_ending(report.outcome)
        except NoAllocation as error:
            fix = "Check --partition, --account and --gpu-type, and pass whatever else the cluster wants with --sbatch."
            raise Unwell("failed", str(error), fix) from None
        except Interrupted:
            detail = f"The trial was not over after {_MINUTES} minutes, and was cancelled."
            raise Unwell("warning", detail, "See `sinfo`, and try again, or on a partition for short tests.") from None
        except (Preempted, Killed, OutOfTime):
            raise Unwell("warning", "The cluster ended the trial's allocation.", "Try again.") from None
        except (Broken, OSError) as error:
            fix = "Compute nodes need SHOAL_HOME, Shoal and its Python at the paths that they have here, and a sandbox."
            raise Unwell("failed", str(error), fix) from None
        if outcome.exit_code != 0 or (folders.output / "word").read_text() != work.name:
            detail = f"The trial failed in the node's sandbox: {outcome.log.decode(errors='replace')[-1000:].strip()}"
            raise Unwell("failed", detail, "Run `shoal doctor --runner` on a compute node, as through `srun --pty`.")
    has = joined([report.hardware.processor, *report.hardware.gpus]) if report.hardware else "unknown hardware"
    where = "in the sandbox" if report.sandboxed else "with no sandbox"
    return f"A compute node ran Python {where}, and read and wrote the shared folder. It has {has}."
