"""Asking the sealed part whether a pass or a gain holds there. docs/participate/confirmation.md has the rule."""
