"""Double clicks, reloads, Back, second tabs and lost logins, in a browser."""

import pytest
from playwright.sync_api import Error, expect

from tests.browser.buttons import ready
from tests.support.users import PASSWORD, until


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def click_twice(page, target, pause):
    """With a short pause the second click sends the form again. With a long one it lands on the next page."""
    ready(target).click(trial=True)
    box = target.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for count in (1, 2):
        try:
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
        except Error as error:  # Firefox reports a click that falls between two pages.
            if "synthesizeMouse" not in error.message:
                raise
        page.wait_for_timeout(pause * (count == 1))


def log_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    ready(button(page, "Log in")).click()


@pytest.mark.long
def test_a_double_click_does_one_thing_and_shows_its_result(browser, shoal, admin):
    page = browser.open(shoal.run("admin", "reset-link", "admin").stdout.split()[-1])
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("Repeat it").fill(PASSWORD)
    click_twice(page, button(page, "Set password"), 0)
    expect(page.get_by_role("alert")).to_contain_text("Your password is set")
    for name, guess, script in (("ada", 30, True), ("bo", 20, False)):
        admin.push(name, {f"{name}.txt": f"{guess}\n"})
        enter(browser.open("/login/", java_script_enabled=script), shoal, name)
        maintain(browser.open("/b/sums/issues/new/", java_script_enabled=script), admin, name)


def enter(page, shoal, name):
    page.get_by_role("banner").get_by_role("link", name="Sign up").click()
    for label, text in (("Name", name), ("Password", PASSWORD), ("Repeat it", PASSWORD)):
        page.get_by_label(label).fill(text)
    click_twice(page, button(page, "Sign up"), 0)
    page.get_by_label("What the token is for").fill("laptop")
    click_twice(page, button(page, "Make token"), 0)
    token = page.locator("#new-token pre").inner_text()
    page.reload()
    expect(page.locator("#new-token pre")).to_have_text(token)
    assert len(shoal.user(name, token, "sums").get("/api/v1/tokens/")["results"]) == 1


def maintain(page, admin, name):
    before = len(admin.events())
    log_in(page, "admin")
    page.get_by_label("Title").fill("Idea")
    click_twice(page, button(page, "Open issue"), 0)
    page.get_by_label("Add a comment").fill("Half a thought")
    click_twice(page, button(page, "Claim issue"), 150)
    expect(page.locator("#claim")).to_contain_text("admin holds this issue")
    expect(page.get_by_label("Add a comment")).to_have_value("Half a thought")
    click_twice(page, button(page, "Comment"), 0)
    expect(page.locator("#timeline")).to_contain_text("Half a thought")
    page.goto(admin.finished(name)["url"])
    click_twice(page, page.locator("#do-adopt"), 0)
    expect(page.locator("#adopt")).to_contain_text("admin merged this into main")
    expect(page.get_by_role("alert")).to_have_count(0)
    talk = [each["type"] for each in admin.events()[before:] if each["type"].startswith("issue.")]
    assert talk == ["issue.opened", "issue.claimed", "issue.commented"]

    page.goto("/admin/")
    suspended = page.locator(".badge", has_text="suspended")
    earlier = suspended.count()
    click_twice(page, page.get_by_role("form", name=name).get_by_role("button", name="Suspend"), 150)
    click_twice(page, button(page, f"Suspend {name}"), 150)
    expect(page.get_by_role("alert")).to_have_text(f"{name} is suspended.")
    expect(suspended).to_have_count(earlier + 1)


@pytest.mark.long
def test_typed_text_outlives_an_update_a_link_another_tab_and_the_login(browser, admin):
    page = browser.open("/signup/?next=/b/sums/issues/new/")
    browser.sign_up(page, "owner")
    page.get_by_label("Title").fill("Idea")
    ready(button(page, "Open issue")).click()
    comment = page.get_by_label("Add a comment")
    comment.fill("Frist")
    key = page.locator("#page [name=once]").input_value()
    admin.post("issues/1/comments/", body="Meanwhile")
    expect(page.locator("#timeline")).to_contain_text("Meanwhile")
    expect(page.locator("#page [name=once]")).to_have_value(key)

    page.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_label("Description").fill("Mine")
    admin.request("PATCH", "issues/1/", json={"body": "Theirs"})
    ready(button(page, "Save")).click()
    expect(page.locator("#newer")).to_contain_text("Theirs")
    expect(page.get_by_label("Description")).to_have_value("Mine")
    browser.errors[:] = [each for each in browser.errors if "409" not in each]
    browser.audit(page)
    ready(button(page, "Save")).click()
    expect(comment).to_have_value("Frist")

    page.context.clear_cookies(name="sessionid")
    ready(button(page, "Comment")).click()
    expect(page.locator("#unsent")).to_contain_text("Frist")
    browser.audit(page)
    log_in(page, "owner")
    expect(comment).to_have_value("Frist")
    page.reload()
    expect(comment).to_have_value("Frist")
    ready(button(page, "Comment")).click()
    expect(comment).to_have_value("")
    page.go_back()
    if "/login/" in page.url:  # Firefox keeps no entry for a page whose form led back to it.
        page.go_forward()
    comment.fill("Second")
    ready(button(page, "Comment")).click()
    until(lambda: len(admin.get("issues/1/comments/")["results"]) == 3)

    page.get_by_role("link", name="Edit comment").first.click()
    page.locator("textarea").fill("First")
    ready(button(page, "Save")).click()
    page.get_by_role("link", name="Withdraw comment").last.click()
    browser.audit(page)
    ready(button(page, "Withdraw the comment of owner")).click()
    expect(page.locator("#timeline .card")).to_contain_text(["Meanwhile", "edited", "Withdrawn by owner"])
    browser.audit(page)
