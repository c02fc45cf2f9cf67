"""The report in Chromium. Those of other kinds of project are tested beside their fixtures."""

import base64
import io
import json

import numpy as np
import pandas as pd
import pytest
import soundfile
from playwright.sync_api import expect
from projects import summary
from reports import checked_report, play, table, texts

from callbox.audio.recording import open_recording


@pytest.fixture
def best(project):
    scores = summary(project)
    return max(scores, key=lambda name: scores[name]["f1_at_val_threshold"])


def svg_text(page, title):
    return base64.b64decode(page.get_by_alt_text(title).get_attribute("src").partition(",")[2]).decode()


@pytest.fixture(scope="module")
def page(project):
    with checked_report(project / "report.html") as page:
        yield page


def test_it_leads_with_the_best_model_and_defines_each(page, project, best):
    scores, rows, result = (
        summary(project),
        table(page, "The models in order"),
        page.inner_text("#result"),
    )
    assert page.inner_text(".headline").startswith(best) and next(iter(rows)) == best
    assert f"{best} reaches an F1 of {rows[best]['F1']} (95% interval {rows[best]['95% interval']})" in result
    assert "Its lead over" in result and "trained once" in result
    for name, row in rows.items():
        low, high = map(float, row["95% interval"].split(" to "))
        assert float(row["F1"]) == pytest.approx(scores[name]["f1_at_val_threshold"], abs=6e-4)
        assert low <= float(row["F1"]) <= high
    assert texts(page, "#models dt") == [*scores, "release"]


def test_no_score_stands_beside_one_from_other_data(page, project):
    assert "round2" in (drawn := svg_text(page, "Validation mAP")) and "release" not in drawn
    assert "F1 on validation" in table(page, "Validation")["calls"]
    assert "validation" not in " ".join(table(page, "The unseen site at")["calls"])
    for name, entry in summary(project).items():
        assert f"{name} at {entry['threshold']:.2f}" in svg_text(page, "Precision against recall")


def test_the_mistakes_add_up_to_the_score(page, project, best):
    counts = table(page, "Each model at its threshold")[best]
    found, missed, false = (int(counts[key]) for key in ("Found", "Missed", "False"))
    f1 = summary(project)[best]["f1_at_val_threshold"]
    assert 2 * found / (2 * found + missed + false) == pytest.approx(f1, abs=1e-4)
    worst = pd.DataFrame(table(page, "The worst recordings")).T.astype(int)
    assert worst[["Missed", "False"]].sum().tolist() == [missed, false]
    assert (worst["Missed"] + worst["False"]).is_monotonic_decreasing
    assert set(worst.index) <= {path.name for path in project.glob("data/recordings/summit/audio/*")}
    assert f"{best} misses {missed} of {found + missed} calls" in page.inner_text("#mistakes")


def test_a_mistake_is_marked_and_sounds_as_its_recording_does(page, project):
    articles = page.locator("#mistakes article")
    assert articles.locator(".box.wrong").count() == articles.count() > 0
    data = articles.first.evaluate("article => ({...article.dataset})")
    area, subject = json.loads(data["area"]), json.loads(data["subject"])
    assert area["start_s"] <= subject["start_s"] < subject["end_s"] <= area["end_s"] + 1e-3
    assert play(articles.first, "only the box") >= (subject["start_s"] - area["start_s"]) / 3 - 0.01

    heard, rate = soundfile.read(io.BytesIO(base64.b64decode(data["sound"].partition(",")[2])))
    path = project / "data/recordings/summit/audio" / articles.first.locator("bdi").inner_text()
    recorded = np.concatenate(list(open_recording(path).stream()))[round(area["start_s"] * rate) :]
    assert np.corrcoef(heard[: 2 * rate], recorded[: 2 * rate])[0, 1] > 0.8


def test_each_discarded_clip_has_a_marked_cause_and_a_reason(page):
    panels = page.locator("#gallery figure").evaluate_all(
        """all => all.map(one => [one.querySelector('h5').textContent,
            one.querySelector('figcaption').textContent,
            ...['.cause', '.final'].map(kind => one.querySelectorAll(kind).length)])"""
    )
    assert {title.endswith("discarded") for title, *_ in panels} == {True, False}
    for title, reason, causes, boxes in panels:
        if title.endswith("discarded"):
            assert reason.startswith("Discarded: the") and causes and not boxes
        else:
            assert reason.startswith("Kept") and not causes and f": {boxes} box" in title


def test_row_names_stay_in_view(page):
    region = page.get_by_role("region", name="Each round")
    assert region.evaluate("region => (region.scrollLeft = 1000, region.scrollLeft)") > 100
    name = region.locator("tbody th").first.bounding_box()
    assert name["x"] == pytest.approx(region.bounding_box()["x"], abs=1) and name["width"] < 180


def test_a_filter_holds_after_back(page, project):
    shown, select = page.locator("#gallery article:visible h4"), page.locator("#gallery [name=kind]")
    everything = shown.count()
    select.select_option("bout split")
    split = shown.all_inner_texts()
    assert set(split) == {"Bout split marsh"} and len(split) < everything
    page.goto((project / "metrics/summary.json").as_uri())
    page.go_back()
    expect(select).to_have_value("bout split")
    assert shown.all_inner_texts() == split
    page.goto((project / "report.html").as_uri() + "?gallery-kind=gone")
    assert shown.count() == everything
