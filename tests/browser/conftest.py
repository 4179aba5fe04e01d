import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support import sums
from tests.support.users import PASSWORD, until

NAME = os.environ.get("TEST_BROWSER") or "chromium"
PROGRAM = next(filter(None, (shutil.which(NAME + ending) for ending in ("", "-browser", "-esr"))), None)
_OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Playwright cannot answer Firefox's question on resending a form, or reach a page that Back took from memory.
_DRIVABLE = {"dom.confirm_repost.testing.always_accept": True, "browser.sessionhistory.max_total_viewers": 0}


class Browser:
    """A browser on one site. Every console error is kept, and fails the test at its end."""

    def __init__(self, program, url):
        self.program, self.url, self.errors = program, url, []

    def open(self, path, **options):
        page = self.program.new_context(base_url=self.url, **options).new_page()
        if NAME == "firefox" and options.get("java_script_enabled") is False:  # That option does not reach it.
            page.route("**/*.js", lambda route: route.fulfill(body="", content_type="text/javascript"))
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.goto(path)
        return page

    def sign_up(self, page, name):
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_label("Repeat it").fill(PASSWORD)
        page.get_by_role("button", name="Sign up").click()
        page.wait_for_url(lambda url: "/signup/" not in url)

    def audit(self, page):
        """No serious finding and nothing wider than the screen: wide and light, then narrow and dark."""
        for width, scheme in ((360, "dark"), (1280, "light")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            violations = Axe().run(page).response["violations"]
            serious = [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]
            assert serious == [], page.url
            assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url


@pytest.fixture
def admin(shoal, tmp_path):
    if not PROGRAM:
        pytest.skip(f"There is no {NAME} on PATH, so pages are not tested in a browser")
    admin = shoal.start_with_admin("sums")
    shoal.publish(sums.write(tmp_path / "sums", sums.FILES), admin)
    until(lambda: admin.get("main/")["check"])
    return admin


@pytest.fixture
def browser(shoal, admin):
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        if NAME == "firefox":  # This channel drives a stock Firefox, through WebDriver BiDi.
            started = playwright.firefox.launch(
                executable_path=PROGRAM, channel="moz-firefox", firefox_user_prefs=_DRIVABLE
            )
        else:
            started = playwright.chromium.launch(executable_path=PROGRAM, args=_OFFLINE)
        browser = Browser(started, shoal.url)
        yield browser
        browser.program.close()
    assert browser.errors == []
