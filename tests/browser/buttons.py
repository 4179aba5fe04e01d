"""Waiting for a button as a person would."""

from playwright.sync_api import expect


def ready(target):
    """Buttons are inert for a moment after a form. Without scripts, Playwright's own retry would never come."""
    expect(target).to_be_visible()
    expect(target).not_to_have_css("pointer-events", "none")
    return target
