"""OpenAI's Codex CLI, through `codex exec`."""

from collections.abc import Iterable

from shoal.agents.presets.base import Preset
from shoal.agents.usage import Usage, json_lines

_SETTINGS = (
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
    "features.plugins=false",
    # Its report is of one thread, and each subagent would have another.
    "agents.enabled=false",
    # A login shell would reset the PATH, and the default excludes would drop SHOAL_TOKEN.
    "allow_login_shell=false",
    "shell_environment_policy.inherit=all",
    "shell_environment_policy.ignore_default_excludes=true",
)


def read_usage(lines: Iterable[str]) -> Usage:
    """A round is one turn. Codex says nothing of a turn that fails or is interrupted."""
    usage = Usage()
    for event in json_lines(lines):
        # It prints zeros where the service gave no figures.
        if event.get("type") == "turn.completed" and (used := event["usage"])["input_tokens"]:
            usage = Usage(input_tokens=used["input_tokens"], output_tokens=used["output_tokens"])
    return usage


PRESET = Preset(
    command=(
        'CODEX_API_KEY="${CODEX_API_KEY:-$OPENAI_API_KEY}"'
        " exec codex exec --json --dangerously-bypass-approvals-and-sandbox"
        + "".join(f" -c {setting}" for setting in _SETTINGS)
        + ' ${OPENAI_BASE_URL:+-c "openai_base_url=$OPENAI_BASE_URL"}'
        ' ${SHOAL_MODEL:+--model "$SHOAL_MODEL"} - <"$SHOAL_PROMPT"'
    ),
    programs=("codex",),
    install="npm install --global @openai/codex",
    variables=("OPENAI_API_KEY", "CODEX_API_KEY", "OPENAI_BASE_URL"),
    reports="tokens",
    read_usage=read_usage,
)
