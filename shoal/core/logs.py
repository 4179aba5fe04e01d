"""The two forms of the log. Neither shows a secret."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from shoal.core.redacting import redacted


class Plain(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        return redacted(super().format(record))


class Json(logging.Formatter):
    """One object a line. `extra={"facts": {...}}` adds to it."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
            **({"exception": self.formatException(record.exc_info)} if record.exc_info else {}),
        }
        masked = {name: redacted(value) if isinstance(value, str) else value for name, value in entry.items()}
        return json.dumps(masked, default=str)


def configuration(form: str, level: str) -> dict[str, Any]:
    if form not in ("plain", "json"):
        raise ValueError(f"SHOAL_LOG_FORMAT must be plain or json, not {form!r}")
    level = level.upper() or ("INFO" if form == "json" else "WARNING")
    if level not in logging.getLevelNamesMapping():
        raise ValueError(f"SHOAL_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR, not {level!r}")
    logging.captureWarnings(form == "json")
    # Below WARNING these tell of every message and request, some with its signature.
    quiet = max(logging.WARNING, logging.getLevelNamesMapping()[level])
    libraries = ("boto3", "botocore", "celery", "httpcore", "httpx", "kombu", "psycopg", "s3transfer", "urllib3")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"chosen": {"()": Json if form == "json" else Plain}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "chosen"}},
        "root": {"handlers": ["stderr"], "level": level},
        "loggers": {
            **{name: {"level": quiet} for name in libraries},
            "django": {"handlers": [], "level": "WARNING"},
            # Every git push begins with a 401, so client errors are no news.
            "django.request": {"level": "ERROR"},
        },
    }
