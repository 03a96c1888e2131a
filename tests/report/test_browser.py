"""The page in a real browser."""

import shutil

import pytest

import nestfold as nf
from tests.report.cases import MARKUP, result_of

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
PHONE = {"width": 390, "height": 844}
# Wide tables scroll within their own box.
OVERFLOWING = """width => [...document.querySelectorAll('body *:not(.scroll *, svg *)')]
    .filter(element => element.getBoundingClientRect().right > width)
    .map(element => element.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="the browser test needs playwright")
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if not (program := next(filter(None, found), None)):
        pytest.skip("the browser test needs chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.mark.slow
def test_the_page_is_offline_quiet_and_fits_a_phone(browser, tmp_path):
    result = result_of("odd text")
    address = nf.write_report(result, tmp_path / "report.html").as_uri()
    # The page's own policy would hide a request or a script, so the test does without it.
    page = browser.new_page(viewport=PHONE, offline=True, bypass_csp=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: complaints.append(happening))
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate(OVERFLOWING, PHONE["width"]) == []
    for part in ("#estimate", "#baseline", "#gap"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < PHONE["height"]
    assert page.locator("figure > svg").count() == len(set(nf.figures(result)) - {"features"})
    assert page.locator("img, script").count() == 0
    assert MARKUP in page.inner_text("h1")
    assert page.get_by_role("cell", name=MARKUP, exact=True).count() >= 2
    assert MARKUP in page.text_content("#figure-tuning_1 svg")
    assert "_$a^$" in page.text_content("#figure-confusion svg")
