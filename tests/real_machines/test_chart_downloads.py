"""Every chart of the demo's pages is saved by a real browser, and opened again by itself."""

from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.conftest import _OFFLINE, PROGRAM, Browser
from tests.support.users import until

# A line's key, beside its name in a table, is no chart.
WITHOUT_A_BUTTON = """() => [...document.querySelectorAll("svg.chart:not(.mix-key)")]
  .filter((svg) => ![...document.querySelectorAll("[data-chart]")]
    .some((b) => b.closest("figure, .card").contains(svg)))
  .length"""
SHAPES = "svg.chart :is(line, circle, polyline, polygon, path)"
PAGES = ("", "leaderboard/", "lineage/", "audit/", "compare/", "composition/", "sealed/", "routes/2/")


def test_every_chart_is_saved_whole_in_light_colours(shoal, tmp_path):
    if not PROGRAM:
        pytest.skip("Install chromium.")
    token = shoal.start("demo").expect(r"SHOAL_TOKEN=(\S+)")[1]
    demo, saved = shoal.user("demo", token, "perturbation-practice"), set()
    until(lambda: "<polyline" in demo.page("composition/"))
    demo.post("close/")
    paths = [demo.page_path(path) for path in (*PAGES, f"checks/{demo.get('main/')['check']['id']}/")]
    gate = shoal.user("demo", token, "planted-morphology")
    check = gate.get("routes/2/")["check"]["id"]
    paths += [gate.page_path(path) for path in ("", "maintainers/", "routes/2/", f"checks/{check}/")]
    with sync_playwright() as playwright:
        browser = Browser(playwright.chromium.launch(executable_path=PROGRAM, args=_OFFLINE), shoal.url)
        page = browser.open("/login/", color_scheme="dark")
        page.get_by_label("Name").fill("demo")
        page.get_by_label("Password").fill("".join(shoal.printed).partition("with the password ")[2].split()[0])
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url("/")
        for path in paths:
            page.goto(path)
            assert page.evaluate(WITHOUT_A_BUTTON) == 0, path
            for button in page.locator("[data-chart]:visible").all():
                with page.expect_download() as download:
                    button.click()
                download.value.save_as(file := tmp_path / "charts" / download.value.suggested_filename)
                svg = ElementTree.parse(file).getroot()
                shapes = [
                    each for each in svg.iter() if each.tag.endswith(("}line", "circle", "polyline", "polygon", "path"))
                ]
                assert len(shapes) == button.evaluate(
                    f"(b) => b.closest('figure, .card').querySelectorAll('{SHAPES}').length"
                )
                assert all(each.get("stroke") and each.get("fill") and not each.get("class") for each in shapes)
                colours = {each.get("fill") for each in svg.iterfind(".//{*}text")}
                assert colours & {"rgb(23, 35, 43)", "rgb(85, 100, 110)"}
                assert not colours & {"rgb(227, 235, 240)", "rgb(155, 172, 184)"}
                saved.add(button.get_attribute("data-chart"))
        for file in (tmp_path / "charts").iterdir():
            browser.open(file.as_uri(), offline=True).locator(":root").screenshot(path=file.with_suffix(".png"))
        browser.program.close()
    assert browser.errors == []
    assert saved == {
        *("agents at work", "audit", "calibration", "comparison", "composition", "criteria", "dynamic range"),
        *("lineage", "metrics", "open and sealed", "progress", "regret", "result", "scores"),
    }
