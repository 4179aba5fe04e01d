"""A visitor, a contributor and a maintainer, each in Chromium against a real server with its workers."""

from playwright.sync_api import expect

from shoal.authoring.preparing import prepare
from tests.authoring.preparing.stand_ins import unprepared
from tests.browser.buttons import ready
from tests.support import sums
from tests.support.soundness import sleeper
from tests.support.users import until


def button(page, name):
    return page.get_by_role("button", name=name)


def link(page, name, **options):
    return page.get_by_role("link", name=name, **options).first


def test_a_visitor_finds_the_leader_and_how_it_got_there(browser, shoal, admin, tmp_path):
    folder = unprepared("perturbation-practice", tmp_path / "practice")
    prepare(folder)
    shoal.publish(folder, admin)
    admin.slug = "perturbation-practice"
    admin.post("issues/", title="Try ridge")
    admin.push("1-ridge", {"run.py": (folder / "examples/ridge.py").read_text()})
    score = admin.finished("1-ridge")["check"]["score"]

    page = browser.open("/")
    page.get_by_label("Search benchmarks").fill("simulated")
    page.keyboard.press("Enter")
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator("article")).to_contain_text(f"{score:.2f}")
    browser.audit(page)

    link(page, "Practice").click()
    expect(page.locator("math").first).to_be_visible()
    page.locator("#clone summary").press("Enter")
    expect(page.get_by_text(f"{shoal.url}/b/perturbation-practice.git")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_text("Clone with HTTPS")).to_be_hidden()
    browser.audit(page)

    link(page, "Leaderboard").click()
    link(page, "B cells").click()
    link(page, "RMSE").click()
    expect(page.locator("th[aria-sort=ascending]")).to_contain_text("RMSE")
    with page.expect_download() as download:
        link(page, "Download CSV").click()
    # A stock Firefox saves it where Playwright does not look.
    assert "1,route,1-ridge,admin" in page.request.get(download.value.url).text()
    browser.audit(page)

    link(page, "1-ridge").click()
    expect(page.locator("#changes")).to_contain_text("RidgeCV")
    expect(button(page, "Adopt")).to_be_disabled()
    browser.audit(page)
    link(page, "The whole check").click()
    expect(page.get_by_role("img", name="from one end of its scale to the other")).to_have_count(5)
    browser.audit(page)


def test_a_contributor_signs_up_pushes_and_watches_the_check_appear(browser, shoal):
    page = browser.open("/b/sums/")
    page.locator("#join summary").click()
    link(page, "Sign up to join").click()
    browser.audit(page)
    browser.sign_up(page, "ada")
    browser.audit(page)
    link(page, "Make a token").click()
    page.get_by_label("What the token is for").fill("laptop")
    button(page, "Make token").click()
    ada = shoal.user("ada", page.locator("#new-token pre").inner_text(), "sums")
    browser.audit(page)

    page.goto("/b/sums/issues/new/")
    page.get_by_label("Title").fill("Go higher")
    button(page, "Open issue").click()
    button(page, "Claim issue").click()
    page.get_by_label("Add a comment").fill("Half a thought")
    board, overview = browser.open("/b/sums/board/"), browser.open("/b/sums/")
    for each in (page, board, overview):
        each.evaluate("window.neverReloaded = true")

    script = "echo first words; sleep 612; echo last words; " + sums.FILES["starter/run.sh"]
    ada.push("1-higher", {"a.txt": "60", "run.sh": script})
    job = browser.open(ada.route("1-higher")["job"]["url"])
    expect(board.locator("#column-computing")).to_contain_text("1-higher")
    expect(job.locator("#log")).to_have_text("first words")
    until(lambda: sleeper(shoal, 612)).kill()
    expect(job.locator("#log")).to_contain_text("last words")
    expect(job.locator("#checks")).to_contain_text("Passed")
    expect(board.locator("#column-verified")).to_contain_text("90.00")
    expect(board.locator("#column-computing")).not_to_contain_text("1-higher")
    expect(overview.locator(".stages")).to_contain_text("1 route passing")
    expect(page.locator("#routes")).to_contain_text("Verified")
    expect(page.get_by_label("Add a comment")).to_have_value("Half a thought")
    assert all(each.evaluate("window.neverReloaded") for each in (page, board, overview))
    button(page, "Comment").click()
    expect(page.locator("#timeline")).to_contain_text("Half a thought")
    for each in (page, board, job):
        browser.audit(each)


def test_a_maintainer_adopts_only_the_commit_that_they_saw(browser, admin):
    admin.post("issues/", title="Go higher")
    clone = admin.push("1-higher", {"a.txt": "60"})
    page = browser.open("/signup/?next=/b/sums/routes/1/")
    browser.sign_up(page, "grace")
    admin.post("maintainers/", name="grace").raise_for_status()
    expect(button(page, "Adopt")).to_be_enabled()
    expect(page.locator("#changes")).to_contain_text("a.txt")

    page.get_by_label("Reason (optional)").fill("Half a reason")
    head = clone.commit({"a.txt": "70"})
    clone.git("push", "origin", "@:1-higher")
    expect(page.locator("#result")).to_contain_text("100.00")
    expect(page.locator("#why")).to_contain_text("has moved since you opened this page")
    expect(button(page, "Adopt")).to_be_disabled()
    expect(page.get_by_label("Reason (optional)")).to_have_value("Half a reason")
    link(page, "Load the page again").click()
    browser.audit(page)
    button(page, f"Adopt {head[:7]}").click()

    expect(page.locator("#adopt")).to_contain_text("grace merged this into main")
    assert clone.remote("main") == head
    link(page, "#1 Go higher").click()
    expect(page.locator("#timeline")).to_contain_text("grace closed issue #1")
    link(page, "Maintainers").click()
    expect(page.get_by_text(sums.MARKER)).to_be_visible()
    browser.audit(page)


def test_focus_stays_on_its_row_while_the_list_grows(browser, admin):
    admin.post("issues/", title="Older")
    page = browser.open("/b/sums/issues/")
    link(page, "Older").focus()
    admin.post("issues/", title="Newer")
    expect(link(page, "Newer")).to_be_visible()
    expect(link(page, "Older")).to_be_focused()


def test_a_maintainer_needs_no_javascript(browser, admin):
    admin.push("higher", {"a.txt": "60"})
    admin.finished("higher")
    page = browser.open("/signup/?next=/b/sums/routes/1/", java_script_enabled=False)
    browser.sign_up(page, "grace")
    admin.post("maintainers/", name="grace").raise_for_status()
    page.reload()
    page.get_by_text("Propose this route for main").click()
    ready(button(page, "Open pull request")).click()
    ready(button(page, "Adopt")).click()
    expect(page.locator("#pull-request")).to_contain_text("Merged")
