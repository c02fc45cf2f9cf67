"""The page in Chromium, with the mouse and the keys."""

import shutil

import pandas as pd
import pytest
import songs
from playwright.sync_api import expect, sync_playwright
from reviews import BOUTS, QUIET, read, served, write_bouts, write_calls

from callbox.core.geometry import EDGES, hz_to_mel

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """It fails the test on a script error, or on a request to another server."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        trouble = []
        context.on("weberror", lambda error: trouble.append(error.error))
        context.on("request", lambda request: "//127.0.0.1:" in request.url or trouble.append(request.url))
        yield context.new_page()
    assert trouble == []


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()
    settle(page)


def frame(page, selector):
    """The left, top, width and height of the first such box, without its outline."""
    script = "rect => { const {x, y, width, height} = rect.getBBox(), {e, f} = rect.getScreenCTM();"
    return page.locator(f"{selector} rect").first.evaluate(script + "return [x + e, y + f, width, height]; }")


def test_from_bouts_to_checked_calls(page, review_audio, tmp_path):
    bouts, out = write_bouts(tmp_path), tmp_path / "bouts.reviewed.csv"
    bout = read(bouts).iloc[0]
    with served(bouts, "--audio", review_audio) as (_, address):
        page.goto(address)
        settle(page)
        expect(page.locator(".pictures image")).to_have_count(1)
        left, top, width, height = frame(page, ".box.whole")
        low, high = hz_to_mel(bout[["low_hz", "high_hz"]].to_numpy(float))

        def place(time_s, hz):
            x = left + width * (time_s - bout.start_s) / (bout.end_s - bout.start_s)
            return x, top + height * (high - hz_to_mel(hz)) / (high - low)

        for call in BOUTS[0][:2].itertuples():
            drag(page, place(call.start_s, call.high_hz), place(call.end_s, call.low_hz))
        drawn = read(out).query("review == 'accepted'")[EDGES].to_numpy()
        assert drawn == pytest.approx(BOUTS[0][:2][EDGES].to_numpy(), rel=0.005)

        press(page, "t")
        expect(page.locator(".box.open:not(.other)")).to_have_count(6)
        expect(page.locator("#hint")).to_contain_text("from 2 examples")
        expect(page.locator("#saved")).to_contain_text("saved to bouts.reviewed.csv")
        press(page, "Enter")
        expect(page.locator("#label")).to_have_text("wren")
        press(page, "x", "Shift+Enter", "Enter")
        expect(page.locator("#empty h2")).to_have_text("All reviewed")
    table = read(out)
    assert songs.f1(table.query("review == 'accepted'"), pd.concat(BOUTS[:3])) > 0.95
    assert table.query("label == 'wren'")["review"].tolist() == ["rejected"]


def test_each_correction_in_two_tabs_until_the_server_is_killed(page, review_audio, tmp_path):
    calls, out = write_calls(tmp_path), tmp_path / "calls.reviewed.csv"

    def shown():
        return read(out).query("annotation_id == 3").reset_index()

    with served(calls, "--audio", review_audio) as (process, address):
        page.goto(address)
        settle(page)
        press(page, "ArrowRight", "a", "r", "d")
        assert shown()["review"][:4].tolist() == ["accepted", "rejected", "doubtful", ""]
        press(page, "j")
        assert shown().loc[3, ["start_s", "end_s"]].tolist() == [11.9, 12.32]
        press(page, "s")
        assert shown().loc[3:4, "start_s"].tolist() == [11.9, 12.11]
        press(page, "u", "Control+z", "y")
        assert len(shown()) == 7

        left, top, width, height = frame(page, ".box.open:not(.other)")
        middle = top + height / 2
        drag(page, (left + width, middle), (left + 1.5 * width, middle))
        assert shown().loc[4, EDGES].tolist() == pytest.approx([12.5, 12.68, 2700, 3900], abs=0.005)
        drag(page, (left + width, middle), (left + width / 2, middle))
        assert shown().loc[4, EDGES].tolist() == pytest.approx([12.44, 12.62, 2700, 3900], abs=0.005)
        press(page, "l")
        page.keyboard.insert_text(MARKUP)
        press(page, "Enter")
        expect(page.locator(".box.selected text")).to_have_text(MARKUP)
        assert shown().loc[4, "label"] == MARKUP and page.locator("img").count() == 0

        drag(page, (left, top - 60), (left + 40, top - 30))
        assert len(shown()) == 8
        press(page, "Delete")
        assert len(shown()) == 7

        press(page, "Space")
        expect(page.locator(".playhead")).to_have_attribute("visibility", "visible")
        press(page, "Escape", "+")
        assert frame(page, ".box.open:not(.other)")[2] == pytest.approx(1.6 * width, rel=0.01)
        expect(page.locator(".pictures image")).to_have_count(2)

        other = page.context.new_page()
        other.goto(address)
        settle(other)
        press(other, "Enter")
        other.close()
        expect(page.locator("#hint")).to_contain_text("This bout is reviewed")
        page.select_option("[name=label]", label="wren")
        expect(page.locator("#progress")).to_contain_text("1 of 1 bout left")
        press(page, "x")
        process.kill()
        expect(page.locator("#problem")).to_contain_text("has stopped")
    assert read(out)["review"].value_counts().to_dict() == {
        "": 16,
        "rejected": 9,
        "accepted": 5,
        "doubtful": 1,
    }
