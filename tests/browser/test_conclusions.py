"""Open pages keep telling the same story while the board moves."""

import pytest
from playwright.sync_api import expect


def test_compare_the_overview_and_the_leaderboard_follow_a_new_leader(browser, admin):
    admin.push("first", {"a.txt": "60"})
    admin.finished("first")
    compare, overview = browser.open("/b/sums/compare/"), browser.open("/b/sums/")
    expect(compare.get_by_role("heading", level=1)).to_have_text("first against main")
    admin.push("second", {"a.txt": "65"})
    admin.push("equal", {"a.txt": "75"})
    expect(compare.get_by_role("heading", level=1)).to_have_text("second against main")
    expect(compare.get_by_label("Route", exact=True)).to_have_value("2")
    expect(overview.locator("#lead")).to_contain_text("Not yet: second ties with equal, which has the same score.")
    for page in (compare, browser.open("/b/sums/leaderboard/")):
        browser.audit(page)


@pytest.mark.long
def test_a_long_formula_scrolls_in_its_own_box_and_a_comment_has_a_preview(browser, admin):
    terms = " + ".join(f"x_{{{number}}}^2" for number in range(60))
    admin.post("issues/", title="Loss", body=f"Inline ${terms}$ and\n\n$${terms}$$\n\n- ${terms}$ in a list")
    page = browser.open("/signup/?next=/b/sums/issues/1/")
    browser.sign_up(page, "ada")
    page.get_by_label("Add a comment").fill(r"**See** #1: $\arg\min_x f$, df$gene and df$score <b>")
    page.get_by_role("button", name="Preview").click()
    preview = page.locator("#comment .preview")
    expect(preview).to_contain_text("df$gene and df$score <b>")
    expect(preview.locator("math")).to_have_count(1)
    admin.post("issues/1/comments/", body="Meanwhile")
    expect(page.locator("#timeline")).to_contain_text("Meanwhile")
    expect(preview.get_by_role("link", name="#1")).to_be_visible()
    browser.audit(page)
