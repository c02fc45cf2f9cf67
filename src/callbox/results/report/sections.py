"""The report's content, question by question, from a finished run's files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from callbox.core.parquet import read_table
from callbox.core.paths import HOLDOUT_COUNTS, MATCHES_FILE, RESULT_TABLES, SCORES
from callbox.project.params import Params
from callbox.project.roles import scored_models
from callbox.results.analysis.ranking import best_first, standings
from callbox.results.analysis.rounds import read_rounds
from callbox.results.report import figures, gallery, mistakes, tables
from callbox.results.report.definitions import definitions
from callbox.results.report.excerpts import Example
from callbox.results.report.findings import findings
from callbox.results.report.tables import Table
from callbox.results.report.verdict import Verdict, on_unseen_site, without_holdout

# Names such as 2024 or NA stay text.
NAMES = dict.fromkeys(["model", "labels", "round", "before", "after", "dataset"], str)
TRAINING_NOTES = {
    "val_map": "Mean average precision on validation clips, after each epoch.",
    "val_f1": "After each epoch, on single clips.",
    "box_loss": "Each model has its own labels, so a lower loss is no better model.",
    "unseen_f1": "Scored after training, so it chooses no epoch.",
}


@dataclass(frozen=True)
class Section:
    sentences: Sequence[str] = ()
    charts: Sequence[figures.Chart] = ()
    tables: Sequence[Table] = ()
    examples: Iterable[Example] = ()
    """Made as they are read, so that none is made that the page has no room for."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """What each kind of example means, in the order to show them."""


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    is_simulated: bool
    models: Mapping[str, str]
    """What each name means."""
    ranking: Section = Section()
    mistakes: Section = Section()
    labels: Section = Section()
    gallery: Section = Section()
    scores: Section = Section()


def read_report(params: Params) -> Report:
    """The report of the project in the working folder."""
    files = {path.stem: pd.read_csv(path, converters=NAMES) for path in RESULT_TABLES.glob("*.csv")}
    steps, models, rounds = files["steps"], scored_models(params), read_rounds(params)
    if params.holdout:
        results = standings(pd.read_csv(HOLDOUT_COUNTS, converters=NAMES))
        verdict = on_unseen_site(params.holdout, results)
        ranking = Section(charts=[figures.bars(results)], tables=tables.ranking_table(results))
        wrong = _mistakes(params, results, dict(zip(steps["model"], steps["threshold"], strict=True)))
    else:
        verdict, ranking, wrong = without_holdout(params, steps), Section(), Section()
    lengths = figures.curves({"box_lengths": "A box ends with its clip, so none is longer than 3 s."}, models)
    return Report(
        verdict,
        bool(params.simulate.sites),
        definitions(params),
        ranking,
        wrong,
        Section(findings(params, files), list(lengths), list(tables.label_tables(files, rounds))),
        Section(examples=gallery.examples(params, rounds), kinds=gallery.OUTCOMES),
        Section(charts=list(figures.curves(TRAINING_NOTES, models)), tables=list(tables.score_tables(steps))),
    )


def _mistakes(params: Params, results: pd.DataFrame, thresholds: Mapping[str, float]) -> Section:
    best, charts = best_first(results["f1"])[0], [figures.precision_recall(results, thresholds)]
    if not (file := SCORES / best / MATCHES_FILE).exists():
        advice = f"An older callbox scored `{best}`. For its mistakes, run `callbox upgrade` and `dvc repro`."
        return Section([advice], charts, list(tables.mistake_tables(results, None)))
    made = mistakes.Mistakes.of(best, read_table(file))
    shown = list(tables.mistake_tables(results, made))
    return Section(made.sentences(), charts, shown, made.examples(params), mistakes.KINDS)
