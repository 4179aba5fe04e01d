"""Claude Code, in its print mode."""

from collections.abc import Iterable
from typing import Any

from shoal.agents.presets.base import Preset
from shoal.agents.usage import Usage, json_lines, total


def read_usage(lines: Iterable[str]) -> Usage:
    """A `result` has the totals so far, with those of subagents. One is also printed at an interrupt."""
    result: dict[str, Any] = {}
    answers = {}
    for event in json_lines(lines):
        # One that follows a crash may have lost its figures.
        if event.get("type") == "result" and (event.get("modelUsage") or not result):
            result = event
        elif event.get("type") == "assistant" and (answer := _of_answer(event["message"])).input_tokens:
            # An answer is printed once for each of its parts.
            answers[event["message"]["id"]] = answer
    if models := result.get("modelUsage"):
        return total(_of_model(name, used) for name, used in models.items())
    if not answers and result.get("total_cost_usd") == 0:
        return Usage(input_tokens=0, output_tokens=0, cost_usd=0)
    return total(answers.values())


def _of_answer(message: dict[str, Any]) -> Usage:
    """Its count of output was taken before it was written, and is of no use."""
    used = message.get("usage") or {}
    names = "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
    return Usage(model=message.get("model", ""), input_tokens=sum(used.get(name) or 0 for name in names))


def _of_model(name: str, used: dict[str, Any]) -> Usage:
    return Usage(
        model=name,
        input_tokens=used["inputTokens"] + used["cacheReadInputTokens"] + used["cacheCreationInputTokens"],
        output_tokens=used["outputTokens"],
        # For a model whose prices it does not know, it takes those of another.
        cost_usd=None if used.get("costBasis") == "unknown" else used.get("costUSD"),
    )


PRESET = Preset(
    command=(
        "exec claude --print --output-format stream-json --verbose --dangerously-skip-permissions"
        """ --settings '{"sandbox": {"enabled": false}}'"""
        ' ${SHOAL_MODEL:+--model "$SHOAL_MODEL"} <"$SHOAL_PROMPT"'
    ),
    programs=("claude",),
    install="npm install --global @anthropic-ai/claude-code",
    variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN"),
    fixed={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"},
    reports="cost",
    read_usage=read_usage,
)
