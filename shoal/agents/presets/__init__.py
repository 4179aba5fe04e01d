"""The programs that `--preset` names."""

from shoal.agents.presets import claude, codex, gemini, opencode
from shoal.agents.presets.base import Preset

PRESETS: dict[str, Preset] = {
    "claude": claude.PRESET,
    "codex": codex.PRESET,
    "gemini": gemini.PRESET,
    "opencode": opencode.PRESET,
    "scripted": Preset(
        command="python -P -m shoal.agents.scripted",
        reports="cost",
        notice="These agents are scripted. They search by fixed rules, and call no model.",
    ),
}
