import dataclasses
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from projects import summary

from callbox.core.image import Image
from callbox.project.params import load_params
from callbox.results.analysis.rounds import read_rounds
from callbox.results.report.gallery import examples
from callbox.results.report.page import CAPTIONS, render

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
NO_TABLES = dict.fromkeys(CAPTIONS, pd.DataFrame())


@pytest.fixture
def phone():
    """A page of a phone's size that fails the test on any error or request."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page, trouble = browser.new_page(viewport={"width": 360, "height": 740}, offline=True), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url),
        )
        yield page
        browser.close()
    assert trouble == []


@pytest.fixture
def example(project, monkeypatch):
    monkeypatch.chdir(project)
    return next(examples(load_params(), read_rounds(load_params())))


def test_the_report_works_offline_on_a_phone(project, phone):
    phone.goto((project / "report.html").as_uri())
    assert (
        f"round2 reaches an F1 of {summary(project)['round2']['f1_at_val_threshold']:.3f}"
        in phone.inner_text("#result")
    )
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
    assert phone.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
    assert phone.locator("table").count() == 6

    everything = phone.locator("article:visible").count()
    phone.select_option("select[name=outcome]", "bout split")
    phone.select_option("select[name=dataset]", "marsh")
    shown = phone.locator("article:visible")
    assert 0 < shown.count() < everything and set(shown.locator("h3").all_inner_texts()) == {
        "bout split marsh"
    }
    assert (
        shown.first.locator("svg").count() == 2
        and shown.first.locator("svg").last.locator(".final").count() > 1
    )
    shown.first.locator("button").click()
    audio = shown.first.locator("audio").element_handle()
    for _ in range(100):
        if audio.evaluate("audio => audio.currentTime > 0"):
            break
        phone.wait_for_timeout(100)
    assert audio.evaluate("audio => audio.duration") == pytest.approx(3, abs=0.2)


def test_labels_and_file_names_stay_text(example, phone, tmp_path):
    text = '"><img src=x onerror=console.log(1)></bdi>{{ 7 * 7 }}'
    page = render([text], {}, NO_TABLES, [dataclasses.replace(example, label=text, recording=text)], Image())
    (tmp_path / "report.html").write_text(page, "utf-8")
    phone.goto((tmp_path / "report.html").as_uri())
    assert phone.locator("bdi, #result").all_inner_texts() == [text] * 3 and phone.locator("img").count() == 0


def test_the_report_stays_under_20_mb(example):
    large = pd.DataFrame({name: ["x" * 64] * 100_000 for name in "abcdefghij"})
    page = render([], {}, dict.fromkeys(CAPTIONS, large), [example] * 5000, Image())
    assert 12e6 < len(page.encode()) < 20e6
