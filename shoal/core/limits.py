"""Sizes past which Shoal refuses. docs/operate/deployment.md states each of them."""

import re

from shoal.core import env_vars
from shoal.core.errors import Refusal, TooLarge

KB, MB, GB = 1024, 1024**2, 1024**3

TITLE_CHARACTERS = 200
BODY_CHARACTERS = 65_536
BRANCH_CHARACTERS = 200
REQUEST_BYTES = 16 * MB
REQUEST_VALUES = 400_000
STATEMENT_BYTES = 1 * MB
BENCHMARK_FILES = 50_000
BENCHMARK_FILE_BYTES = 50 * GB
PUSH_BYTES = 200 * MB
PUSH_REFS = 100
PUSH_OBJECTS = 200_000
PUSH_UNPACKED_BYTES = 1 * GB
BRANCHES_PER_PERSON = 2_000
TREE_BYTES = 200 * MB
TREE_FILES = 20_000
OUTPUT_BYTES = env_vars.whole("SHOAL_OUTPUT_GB", 4) * GB
REQUIREMENTS_BYTES = 64 * KB
ENVIRONMENT_BYTES = 12 * GB
ENVIRONMENT_SECONDS = 1200
IMAGE_BYTES = env_vars.whole("SHOAL_IMAGE_GB", 30) * GB
IMAGE_SECONDS = 1800
IMAGES_PER_PERSON = 50 * GB
UPLOADS_PER_PERSON = 50 * GB
COMMAND_BYTES = 10_000
EXPLORATORY_FILES = 100
EXPLORATORY_JOBS = 20
EXPLORATORY_JOBS_A_DAY = 200
JOB_DISK_MB = env_vars.whole("SHOAL_JOB_DISK_GB", 8) * GB // MB
LOG_BYTES = 1 * MB
NOTE_CHARACTERS = 10_000
TRANSCRIPT_CHARACTERS = 2_000_000
TRANSCRIPTS_PER_PERSON = 10 * GB


def one_line(text: str) -> str:
    """Without line breaks, control characters or direction overrides, which would spill into what surrounds it."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text).split())


def clean_title(text: str, what: str = "title") -> str:
    """One line of users' text."""
    title = one_line(clean_body(text, what))
    if not title:
        raise Refusal(f"The {what} is empty.")
    if len(title) > TITLE_CHARACTERS:
        raise TooLarge(f"The {what} has {len(title):,} characters; the limit is {TITLE_CHARACTERS}.")
    return title


def clean_comment(text: str) -> str:
    if not text.strip():
        raise Refusal("The comment is empty.")
    return clean_body(text, "comment")


def clean_body(text: str, what: str = "text") -> str:
    text = text.replace("\r\n", "\n")
    if len(text) > BODY_CHARACTERS:
        raise TooLarge(f"The {what} has {len(text):,} characters; the limit is {BODY_CHARACTERS:,}.")
    if "\0" in text:
        raise Refusal(f"The {what} holds a NUL character.")
    return text.strip("\n").rstrip()
