"""Sizes past which Shoal refuses. docs/deployment.md states each of them."""

from shoal.errors import Refusal, TooLarge

KB, MB, GB = 1024, 1024**2, 1024**3

TITLE_CHARACTERS = 200
BODY_CHARACTERS = 65_536
BRANCH_CHARACTERS = 200
REQUEST_BYTES = 16 * MB
STATEMENT_BYTES = 1 * MB
BENCHMARK_FILES = 50_000
BENCHMARK_FILE_BYTES = 50 * GB
PUSH_BYTES = 200 * MB
PUSH_REFS = 100
TREE_BYTES = 200 * MB
TREE_FILES = 20_000
OUTPUT_BYTES = 4 * GB
JOB_DISK_MB = 8192
LOG_BYTES = 1 * MB


def clean_title(text: str, what: str = "title") -> str:
    """One line of users' text."""
    title = " ".join(clean_body(text, what).split())
    if not title:
        raise Refusal(f"The {what} is empty.")
    if len(title) > TITLE_CHARACTERS:
        raise TooLarge(f"The {what} has {len(title):,} characters; the limit is {TITLE_CHARACTERS}.")
    return title


def clean_body(text: str, what: str = "text") -> str:
    if len(text) > BODY_CHARACTERS:
        raise TooLarge(f"The {what} has {len(text):,} characters; the limit is {BODY_CHARACTERS:,}.")
    if "\0" in text:
        raise Refusal(f"The {what} holds a NUL character.")
    return text.replace("\r\n", "\n").strip("\n").rstrip()
