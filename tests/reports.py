"""Opening a report in Chromium, as a file and offline."""

import re
from contextlib import contextmanager

from browsers import chromium
from playwright.sync_api import expect

PHONE = {"width": 360, "height": 740}


@contextmanager
def on_a_phone(path):
    """The page at a phone's size. Any error or request fails the test."""
    with chromium() as browser:
        page, trouble = browser.new_page(viewport=PHONE, offline=True), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda one: one.url.startswith(("file:", "data:")) or trouble.append(one.url))
        page.goto(path.as_uri())
        yield page
    assert trouble == []


@contextmanager
def checked_report(path):
    """The page, after the checks that every project's report must pass."""
    with on_a_phone(path) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
        assert not re.search(r"\b(nan|NaN|None|undefined)\b", page.inner_text("body"))
        assert not re.search(r"_|\b(iou\d|f1|val)\b", " ".join(texts(page, "thead th")))
        play(page.locator("article").last)
        page.evaluate("dispatchEvent(new Event('beforeprint'))")  # which draws those that are out of view
        assert page.locator(".view .spectrogram image").count() == page.locator(".view").count() > 0
        for select in page.locator("select").all():
            articles, name = select.locator("xpath=ancestor::section//article"), select.get_attribute("name")
            present = articles.evaluate_all("(all, name) => all.map(one => one.dataset[name])", name)
            assert set(texts(select, "option")) == {"all", *present}
        yield page


def play(article, button="Play"):
    """Press a button, and wait for the sound. Returns the playhead's first place, from 0 to 1."""
    article.scroll_into_view_if_needed()
    playhead = article.locator(".playhead").first
    playhead.evaluate(
        """line => new MutationObserver(() => {
            if (line.getAttribute("visibility") === "visible")
                line.dataset.first ??= line.getAttribute("x1") / line.parentNode.getAttribute("width");
        }).observe(line, {attributeFilter: ["x1"]})"""
    )
    article.get_by_role("button", name=re.compile(f"{button}$")).click()
    expect(playhead).to_have_attribute("data-first", re.compile("."), timeout=30_000)
    return float(playhead.get_attribute("data-first"))


def texts(within, selector):
    return within.locator(selector).all_text_contents()


def table(page, title):
    """For each row's name, its cells by header."""
    region = page.get_by_role("region", name=title)
    (_, *headers), *rows = region.locator("tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return {name: dict(zip(headers, cells, strict=True)) for name, *cells in rows}
