import pytest
from playwright.sync_api import expect

from tests.reference import reference
from tests.support import sums
from tests.support.users import until

METHOD = """
import os
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

data = Path(os.environ["SHOAL_DATA"])
train, rows = ad.read_h5ad(data / "train.h5ad"), pd.read_csv(data / "rows.csv")
(effects,) = (layer.astype(float) for name, layer in train.layers.items() if name)
genes = sorted({gene for name in [*train.obs["condition"], *rows["condition"]] for gene in name.split("+")})
seen, asked = (
    np.array([[gene in name.split("+") for gene in genes] for name in table["condition"]], dtype=float)
    for table in (train.obs, rows)
)
singles = seen[seen.sum(axis=1) == 1].T @ effects[seen.sum(axis=1) == 1]
guess = GUESS
prediction = pd.DataFrame(guess, index=rows["id"], columns=train.var_names)
prediction.to_csv(Path(os.environ["SHOAL_OUTPUT"], "prediction.csv"))
"""
GUESSES = {
    "additive": "asked @ singles",
    "average": "asked @ singles / 2",
    "ridge": "asked @ np.linalg.solve(seen.T @ seen + 3 * np.eye(len(genes)), seen.T @ effects)",
}


@pytest.mark.long
def test_real_curves_are_drawn_and_the_keyboard_moves_the_mix(shoal, admin, browser, tmp_path):
    source = reference("data/norman2019/norman2019.h5ad")
    shoal.run("benchmark", "new", source, tmp_path / "norman", "--split", "combinations")
    sums.edit(tmp_path / "norman", "benchmark.toml", "[verifier]\n", "[verifier]\nsealed = false\n")
    shoal.publish(tmp_path / "norman", admin)
    admin.slug = "norman"
    browser.audit(browser.open("/b/norman/audit/"))
    page = browser.open("/b/norman/composition/")
    for branch, guess in GUESSES.items():
        admin.push(branch, {"run.py": METHOD.replace("GUESS", guess)})

    def drawn():
        found = admin.get("composition/")
        return {"main", *GUESSES} <= {each["name"] for each in found["entrants"] if each["check"]} and found

    found = until(drawn, 180)
    (score, *_), names = found["regimes"][0]["quantities"], [each["name"] for each in found["entrants"]]
    added = score["curves"][names.index("additive")]["values"]
    assert added[0] > added[100] + 0.05

    row = page.locator("tr", has=page.get_by_role("link", name="additive", exact=True))
    for branch in GUESSES:
        expect(page.locator("table").get_by_role("link", name=branch, exact=True)).to_be_visible()
    expect(page.locator("#sentence")).to_have_text(score["sentence"])
    page.get_by_role("slider").press("End")
    expect(row.locator(".mix-reading").first).to_have_text(f"{added[100]:#.3g}")
    page.get_by_role("slider").press("ArrowLeft")
    with page.expect_response(lambda response: response.url == page.url and response.status == 200):
        admin.post("issues/", title="Something that makes the page update")
    expect(page.locator(".tabs .count").first).to_have_text("1")
    expect(page.locator("label .mix-share")).to_have_text("99")
    page.reload()
    expect(page.locator("label .mix-share")).to_have_text("99")
    assert "mix=99" in page.get_by_role("link", name="This page as JSON").get_attribute("href")
    browser.audit(page)

    plain = browser.open("/b/norman/composition/", java_script_enabled=False)
    plain.get_by_role("slider").press("Home")
    plain.get_by_role("button", name="Show this mix").click()
    expect(plain.locator("label .mix-share")).to_have_text("0")
