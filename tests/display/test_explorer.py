"""The threshold explorer in Chromium, on a bare page."""

import pandas as pd
import pytest

import threshold_report as tr

PHONE_WIDTH = 375
GET_CLIPPED_TEXT = """[...document.querySelectorAll(".explorer :is(p, li, td, th, ul)")]
    .filter(element => element.scrollWidth > element.clientWidth).map(element => element.textContent)"""


@pytest.fixture
def open_explorer(tmp_path, open_page):
    def open_report(report, **options):
        path = tmp_path / "explorer.html"
        path.write_text(
            '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            '<body style="margin: 1rem; padding: 200px 0 2000px; font: 16px sans-serif">'
            + report.sweep.explorer()._repr_html_()
        )
        return open_page(path, PHONE_WIDTH, **options)

    return open_report


def get_threshold(page):
    return float(page.inner_text('[data-show="threshold"]'))


def get_point(page, selector, x_proportion):
    bounds = page.locator(selector).bounding_box()
    return bounds["x"] + x_proportion * bounds["width"], bounds["y"] + bounds["height"] / 2


def dispatch_swipe(page, start, x_distance, y_distance):
    """Send a touch gesture through the browser's input handling, which decides whether it scrolls."""
    session = page.context.new_cdp_session(page)
    x, y = start
    for step in range(21):
        point = {"x": x + x_distance * step / 20, "y": y + y_distance * step / 20}
        session.send(
            "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]}
        )
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_recommended_marker_is_visible_on_load(open_explorer):
    page = open_explorer(tr.evaluate())
    x, y = get_point(page, ".recommended", 0.5)
    assert "violet diamond" in page.inner_text(".explorer")
    assert page.evaluate(f"getComputedStyle(document.elementFromPoint({x}, {y})).fill") == "rgb(96, 48, 160)"
    assert x == pytest.approx(get_point(page, ".cut", 0.5)[0], abs=1)


def test_large_counts_and_long_names_are_not_clipped_on_phone(open_explorer):
    positive = "readmitted_to_hospital_within_thirty_days_of_discharge"
    frame = pd.DataFrame({"y": [positive] * 2 + ["home"] * 2, "p": [9e-6, 3e-6, 6e-6, 1e-6], "n": 23_456_789})
    page = open_explorer(tr.evaluate(frame, truth="y", score="p", count="n", positive=positive))
    page.click(".explorer summary")
    assert page.evaluate(GET_CLIPPED_TEXT) == []
    assert (page.evaluate("document.documentElement.scrollWidth"), page.problems) == (PHONE_WIDTH, [])


@pytest.mark.parametrize("selector", [".explorer svg", ".explorer input"])
def test_vertical_swipe_scrolls_without_moving_threshold(open_explorer, selector):
    page = open_explorer(tr.evaluate(), has_touch=True, is_mobile=True)
    initial_threshold = get_threshold(page)
    dispatch_swipe(page, get_point(page, selector, 0.1), 12, -150)
    page.wait_for_function("scrollY > 50")
    assert get_threshold(page) == initial_threshold


def test_tap_and_horizontal_swipe_move_threshold(open_explorer):
    page = open_explorer(tr.evaluate(), has_touch=True, is_mobile=True)
    page.touchscreen.tap(*get_point(page, ".explorer svg", 0.9))
    assert get_threshold(page) == 0.9
    start = get_point(page, ".explorer svg", 0.2)
    dispatch_swipe(page, start, get_point(page, ".explorer svg", 0.7)[0] - start[0], 5)
    assert (get_threshold(page), page.problems) == (0.7, [])
