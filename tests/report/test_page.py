"""The HTML page in Chromium."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe

from derive.report.render import render
from tests.report.test_formats import VOICE, WIDE, run
from tests.support import LINE, PARABOLA, document_of

COMPARISON = PARABOLA + "[[descent]]\nsteps = 5\n[[descent]]\nrate = 0.8\nsteps = 9"


@pytest.fixture
def show(browser, tmp_path):
    def opened(toml, **settings):
        path = tmp_path / "p.html"
        path.write_bytes(render(document_of(toml, figures=True), "p", ["html"])["p.html"])
        page = browser.new_page(**settings)
        page.goto(path.as_uri())
        return page

    return opened


@pytest.mark.parametrize("toml", [LINE, COMPARISON, VOICE], ids=["line", "comparison", "voice"])
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_violation(show, toml, scheme):
    results = Axe().run(show(toml, color_scheme=scheme, viewport={"width": 400, "height": 800}))
    assert results.violations_count == 0, results.generate_report()


def test_the_slider_marks_one_iteration_in_the_table_and_the_figures(show):
    page = show(COMPARISON)
    page.get_by_label("Iteration", exact=True).first.focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert "0.72" in page.locator('[data-run="0"] tr.current').inner_text()
    assert page.locator('[data-run="1"] tr.current td').first.inner_text() == "0"
    for figure in page.locator("figure").all():
        ring = figure.locator(".cursor").first
        place = [float(ring.get_attribute(name)) for name in ("cx", "cy")]
        drawn = [
            [float(use.get_attribute(name)) for name in "xy"] for use in figure.locator("use[x][y]").all()
        ]
        assert sum(mark == pytest.approx(place, abs=0.1) for mark in drawn) >= 1


def test_the_slider_does_not_cover_the_top_of_its_table(show):
    page = show(PARABOLA)
    slider, table = (page.locator(part).first.bounding_box() for part in (".slider", "table[data-run]"))
    assert slider["y"] + slider["height"] <= table["y"]


def test_a_printed_table_that_crosses_pages_has_its_sums_once(show, tool, tmp_path):
    page = show(LINE)
    tables = page.locator("table:has(tfoot)").count()
    page.add_style_tag(content="table:has(tfoot) tbody tr { height: 14cm }")
    page.pdf(path=tmp_path / "p.pdf")
    text = run(tool("pdftotext"), "-layout", "p.pdf", "-", cwd=tmp_path)
    assert len(re.findall(r"(?m)^\s*Sum\b", text)) == tables > 0


def test_the_page_is_whole_without_javascript(show):
    page = show(PARABOLA, java_script_enabled=False)
    assert (page.locator("[data-run] tbody tr").count(), page.locator("figure svg").count()) == (34, 2)
    assert not page.locator("input").count()


@pytest.mark.parametrize("toml", [LINE, WIDE], ids=["line", "wide"])
def test_a_phone_never_scrolls_sideways(show, toml):
    assert (
        show(toml, viewport={"width": 360, "height": 700}).evaluate("document.documentElement.scrollWidth")
        == 360
    )
