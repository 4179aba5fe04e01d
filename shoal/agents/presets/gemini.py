"""Google's Gemini CLI, in its headless mode. gemini.json has the settings for which it has no option."""

from collections.abc import Iterable
from pathlib import Path

from shoal.agents.presets.base import Preset
from shoal.agents.usage import Usage, json_lines


def read_usage(lines: Iterable[str]) -> Usage:
    """The figures come at the end, and not at an interrupt."""
    usage = Usage()
    for event in json_lines(lines):
        if event.get("type") == "init":
            usage = Usage(model=event.get("model", ""))
        elif event.get("type") == "result" and (stats := event.get("stats")):
            # No tokens for a round that went well means that the service gave no figures.
            if not stats["total_tokens"] and event.get("status") == "success":
                continue
            usage = Usage(
                model=", ".join(stats.get("models", ())) or usage.model,
                input_tokens=stats["input_tokens"],
                # Its `output_tokens` leaves out those of thinking, which are billed as output.
                output_tokens=stats["total_tokens"] - stats["input_tokens"],
            )
    return usage


PRESET = Preset(
    command=(
        "exec gemini --output-format stream-json --approval-mode yolo --skip-trust"
        ' ${SHOAL_MODEL:+--model "$SHOAL_MODEL"} <"$SHOAL_PROMPT"'
    ),
    programs=("gemini",),
    install="npm install --global @google/gemini-cli",
    variables=("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    fixed={
        "GEMINI_SANDBOX": "false",
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(Path(__file__).with_suffix(".json")),
    },
    reports="tokens",
    read_usage=read_usage,
)
