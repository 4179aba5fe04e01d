"""The programs that `--preset` names."""

from shoal.agents.presets.base import Preset

PRESETS: dict[str, Preset] = {
    "scripted": Preset(
        command="python -P -m shoal.agents.scripted",
        reports="cost",
        notice="These agents are scripted. They search by fixed rules, and call no model.",
    ),
}
