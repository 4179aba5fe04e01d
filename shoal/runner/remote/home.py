"""What a runner keeps on its disk: caches by digest, and its jobs' folders."""

import errno
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from shoal.core import env_vars, limits, paths
from shoal.files import scratch
from shoal.files.file_cache import FileCache
from shoal.runner.packages.environments import Environments
from shoal.runner.packages.uv import Uv

# With less than the first free, the disk is full. With less than the second, no job is taken.
_FULL_BYTES, _SCANT_BYTES = 16 * limits.MB, 256 * limits.MB


@dataclass(frozen=True)
class Home:
    folder: Path
    files: FileCache
    environments: Environments

    @classmethod
    def open(cls) -> "Home":
        """Under SHOAL_HOME, apart from what a site keeps there. Raises ValueError for a setting that cannot be read."""
        folder = paths.open_home() / "runner"
        folder.mkdir(mode=0o700, exist_ok=True)
        files, packages = (
            int(env_vars.number(name, 50) * limits.GB) for name in ("SHOAL_CACHE_GB", "SHOAL_ENVIRONMENTS_GB")
        )
        uv = Uv.without_settings(env_vars.text("SHOAL_PACKAGE_INDEX"), folder / "environments/wheels")
        return cls(
            folder,
            FileCache(folder / "cache", folder / "scratch", files),
            Environments(folder / "environments", packages, uv),
        )

    @property
    def hidden(self) -> list[Path]:
        return [self.folder.parent, paths.PACKAGE, paths.BUNDLE]

    def tidy(self) -> None:
        """On a disk that is nearly full, the caches go altogether."""
        scratch.clear_abandoned(self.files.scratch)
        share = int(self.has_room())
        replace(self.files, most_bytes=share * self.files.most_bytes).trim()
        replace(self.environments, most_bytes=share * self.environments.most_bytes).prune()

    def has_room(self) -> bool:
        return shutil.disk_usage(self.folder).free >= _SCANT_BYTES

    def is_full(self) -> bool:
        return shutil.disk_usage(self.folder).free < _FULL_BYTES

    def found_no_room(self, log: bytes) -> bool:
        """A quota, as on a cluster, leaves the disk looking empty."""
        over_quota, full = (os.strerror(number).encode() in log for number in (errno.EDQUOT, errno.ENOSPC))
        return over_quota or (full and shutil.disk_usage(self.folder).free < limits.GB)
