"""This server's sandbox, and what it must never show."""

from pathlib import Path

from django.conf import settings

from shoal.core import paths
from shoal.runner.images import unpacking
from shoal.sandbox import Sandbox, choose


def sandbox() -> Sandbox:
    return choose(settings.SANDBOX)


def is_wanted() -> bool:
    """False where the operator has chosen to trust pushed code."""
    return bool(settings.SANDBOX != "none")


def runs_images() -> bool:
    return is_wanted() and not unpacking.missing_tools()


def hidden_paths() -> list[Path]:
    files = settings.STORAGES["default"]["OPTIONS"]["location"]
    return [settings.HOME, paths.PACKAGE, paths.BUNDLE, *([files] if isinstance(files, Path) else [])]
