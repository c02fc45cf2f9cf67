"""The page with awkward content: markup in names, very much of everything, and older scores."""

import contextlib
import dataclasses

import pandas as pd
import pytest
from reports import on_a_phone, texts

from callbox.project.params import load_params
from callbox.results.report import sections, tables
from callbox.results.report.page import render
from callbox.results.report.sections import Report, Section, read_report
from callbox.results.report.verdict import Verdict


@pytest.fixture(scope="module")
def example(project):
    with contextlib.chdir(project):
        return next(iter(read_report(load_params()).gallery.examples))


def report_of(examples, text="", shown=()):
    kinds = {example.kind: "" for example in examples}
    section = Section([text], tables=shown, examples=examples, kinds=kinds)
    return Report(Verdict(text, [], ""), False, {}, mistakes=section, gallery=section)


def changed(example, kind, **place):
    return dataclasses.replace(example, kind=kind, excerpt=dataclasses.replace(example.excerpt, **place))


def test_names_stay_text_and_one_filter_narrows_the_other(example, tmp_path):
    text = "\"'><img src=x onerror=console.log(1)></bdi></script>{{ 7 * 7 }}"
    example = dataclasses.replace(example, label=text)
    examples = [changed(example, kind, dataset=name, recording=text) for name, kind in ["ax", "ay", "by"]]
    shown = tables.table(
        "Worst", "", pd.DataFrame({"recording": [text], "missed": 1}), ["recording"], ["missed"]
    )
    (tmp_path / "report.html").write_text(render(report_of(examples, text, shown)), "utf-8")
    with on_a_phone(tmp_path / "report.html") as page:
        assert set(texts(page, "bdi, .headline, tbody th")) == {text} and page.locator("img").count() == 0
        page.select_option("#gallery [name=dataset]", "b")
        assert texts(page, "#gallery [name=kind] option:not([hidden])") == ["all", "y"]
        assert page.locator("#gallery article:visible").count() == 1
        assert page.locator("#mistakes article:visible").count() == 3


def test_the_report_stays_under_20_mb(example):
    names = ["round", "dataset", "model"]
    large = pd.DataFrame({key: [f"{k:064}" for k in range(5000)] for key in names})
    large = large.assign(
        **dict.fromkeys(values := ["found", "missed", "false", "train", "val", "masks"], 10**9)
    )
    shown = tables.table("Long", "", large, names, values) * 8
    page = render(report_of([example] * 5000, shown=shown))
    assert 15e6 < len(page.encode()) < 20e6 and "4400 more rows" in page


def test_scores_that_an_older_callbox_stored_still_give_a_report(project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setattr(sections, "MATCHES_FILE", "absent.parquet")
    mistakes = read_report(load_params()).mistakes
    assert "callbox upgrade" in mistakes.sentences[0] and len(mistakes.tables) == 1
