"""OpenCode, through `opencode run`."""

from collections.abc import Iterable
from typing import Any

from shoal.agents.presets.base import Preset
from shoal.agents.usage import Usage, json_lines, total


def read_usage(lines: Iterable[str]) -> Usage:
    """The sum of the steps that have ended. A step is one answer of the model, with the tools that it called."""
    steps = (_of_step(event["part"]) for event in json_lines(lines) if event.get("type") == "step_finish")
    return total(step for step in steps if step.input_tokens or step.output_tokens)


def _of_step(step: dict[str, Any]) -> Usage:
    tokens = step["tokens"]
    return Usage(
        input_tokens=tokens["input"] + tokens["cache"]["read"] + tokens["cache"]["write"],
        output_tokens=tokens["output"] + tokens["reasoning"],
        # It prints zero for a model whose prices it does not know.
        cost_usd=step.get("cost") or None,
    )


PRESET = Preset(
    # Without a title it would ask a model for one, and not report that.
    command=(
        'exec opencode run --format json --auto --title Round ${SHOAL_MODEL:+--model "$SHOAL_MODEL"} <"$SHOAL_PROMPT"'
    ),
    programs=("opencode",),
    install="npm install --global opencode-ai",
    variables=("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    fixed={
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        # The steps of subagents are not printed, so their cost would pass a cap unseen.
        "OPENCODE_PERMISSION": '{"task": "deny"}',
    },
    reports="cost",
    read_usage=read_usage,
)
