"""A real server, a real OpenID Connect provider and a real browser. With SCREENSHOTS=FOLDER, the pages are kept."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.conftest import _OFFLINE, Browser
from tests.support.process import Shoal
from tests.support.services import free_ports
from tests.support.stand_in_provider import CLIENT_ID, SECRET, address_in, providing
from tests.support.users import PASSWORD

PACKAGE = "oidc-provider@8.8.1"


@pytest.fixture
def real_provider(tmp_path):
    """It listens on another address than the site, so that the browser takes them for two sites."""
    if absent := [name for name in ("node", "npm", "chromium") if not shutil.which(name)]:
        pytest.skip(f"This needs {', '.join(absent)}")
    folder = tmp_path / "provider"
    subprocess.run(["npm", "install", "--prefix", folder, "--silent", "--no-audit", "--no-fund", PACKAGE], check=True)

    @contextmanager
    def running(port, site):
        client = {"client_id": CLIENT_ID, "client_secret": "s3cret", "redirect_uris": [f"{site}/login/oidc/callback/"]}
        command = ["node", Path(__file__).with_name("oidc_provider.mjs"), folder, str(port), json.dumps(client)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert any("listening" in line for line in process.stdout)
                yield
            finally:
                process.terminate()

    return running


def test_people_sign_up_link_and_log_in_through_a_real_provider(shoal, real_provider):
    (port,) = free_ports(1)
    shoal.environment |= {"SHOAL_OIDC_URL": f"http://127.0.0.2:{port}", "SHOAL_OIDC_NAME": "Example University"}
    shoal.environment |= {"SHOAL_OIDC_CLIENT_ID": CLIENT_ID, "SHOAL_OIDC_SECRET": "s3cret"}
    shoal.start("serve", "--no-workers")
    grace = {"name": "grace", "email": "grace@example.org", "password": PASSWORD, "repeated": PASSWORD}
    shoal.user("grace", None, "").submit("/signup/", **grace)
    expect.set_options(timeout=30_000)

    def look_at(page, name):
        browser.audit(page)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}.png")

    def press(page, button):
        page.get_by_role("button", name=button, exact=True).click()

    def at_the_provider(page, name):
        page.get_by_placeholder("Enter any login").fill(name)
        page.get_by_placeholder("and password").fill("any")
        press(page, "Sign-in")
        press(page, "Continue")

    with real_provider(port, shoal.url), sync_playwright() as playwright:
        browser = Browser(
            playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE), shoal.url
        )

        # At the provider, a stranger has both the name and the address of Grace's account.
        stranger = browser.open("/login/")
        look_at(stranger, "login")
        press(stranger, "Continue with Example University")
        at_the_provider(stranger, "grace")
        expect(stranger.get_by_label("Name")).to_have_value("grace")
        press(stranger, "Make the account")
        expect(stranger.get_by_role("alert")).to_have_text("The name grace is taken.")
        look_at(stranger, "name")
        stranger.get_by_label("Name").fill("other-grace")
        press(stranger, "Make the account")
        expect(stranger.locator("body")).to_have_attribute("data-user", "other-grace")
        look_at(stranger, "settings")
        stranger.get_by_role("link", name="Set one.").click()
        press(stranger, "Unlink Example University")
        expect(stranger.get_by_role("alert")).to_contain_text("only way to log in")
        look_at(stranger, "only-way")

        own = browser.open("/login/?next=/settings/sign-in/")
        own.get_by_label("Name").fill("grace")
        own.get_by_label("Password").fill(PASSWORD)
        press(own, "Log in")
        own.get_by_label("Your password here").fill(PASSWORD)
        look_at(own, "link")
        press(own, "Link")
        at_the_provider(own, "hopper")
        expect(own.get_by_role("alert")).to_have_text("You can now log in with Example University.")
        press(own, "Log out")
        own.get_by_role("link", name="Log in").click()
        press(own, "Continue with Example University")
        expect(own.locator("body")).to_have_attribute("data-user", "grace")

        cancelling = browser.open("/signup/")
        press(cancelling, "Continue with Example University")
        cancelling.get_by_role("link", name="Cancel").click()
        expect(cancelling.get_by_role("alert")).to_contain_text("You cancelled")
        look_at(cancelling, "cancelled")
        browser.program.close()
    # Chromium reports each refusal's status, and the provider's missing icon.
    assert [each for each in browser.errors if "the server responded with a status of 4" not in each] == []


def test_a_backup_and_a_database_pass_between_sites_with_and_without_providers(shoal, tmp_path):
    def sign_in(site):
        user = site.user("ada", None, "")
        address = address_in(user.submit("/login/provider/", provider="github"))
        return user, user.http.get(provider.approve(address, "7", "ada"), follow_redirects=True).url.path

    with providing() as provider:
        on = {"SHOAL_GITHUB_URL": provider.url, "SHOAL_GITHUB_CLIENT_ID": CLIENT_ID, "SHOAL_GITHUB_SECRET": SECRET}
        shoal.run("admin", "add-user", "admin", "--admin")
        shoal.environment |= on
        ada, _ = sign_in(shoal.start("serve", "--no-workers"))
        assert ada.submit("/login/new/", name="ada").url.path == "/settings/"
        assert "Not found" in ada.page("/accounts/login/", 404)
        shoal.run("admin", "fsck")
        shoal.run("admin", "backup", tmp_path / "made-on")
        shoal.stop()

        with Shoal(tmp_path / "off") as without:
            without.run("admin", "restore", tmp_path / "made-on")
            without.run("admin", "fsck")
            without.run("admin", "backup", tmp_path / "made-off")
        with Shoal(tmp_path / "on", **on, SHOAL_SANDBOX=shoal.environment["SHOAL_SANDBOX"]) as again:
            again.run("admin", "restore", tmp_path / "made-off")
            ada, path = sign_in(again.start("serve", "--no-workers"))
            assert (path, 'data-user="ada"' in ada.page("/settings/")) == ("/", True)

    shoal.environment = {name: value for name, value in shoal.environment.items() if name not in on}
    assert "Continue with" not in shoal.start("serve", "--no-workers").user("", None, "").page("/login/")
