"""Write report.html."""

import pandas as pd

from callbox.core.files import write_bytes
from callbox.core.paths import HOLDOUT_COUNTS, REPORT, RESULT_TABLES
from callbox.project.params import Params
from callbox.project.plots import PLOTS
from callbox.project.roles import scored_models
from callbox.results.analysis.rounds import read_rounds
from callbox.results.report.figures import draw
from callbox.results.report.findings import findings
from callbox.results.report.gallery import examples
from callbox.results.report.page import render

# Names such as 2024 or NA stay text.
NAMES = dict.fromkeys(["model", "labels", "round", "before", "after", "dataset"], str)


def run(params: Params) -> None:
    tables = {path.stem: pd.read_csv(path, converters=NAMES) for path in RESULT_TABLES.glob("*.csv")}
    sentences = findings(params, tables, pd.read_csv(HOLDOUT_COUNTS, converters=NAMES))
    figures = {
        plot.title: svg for plot in PLOTS.values() if (svg := draw(plot, [*scored_models(params), "release"]))
    }
    page = render(sentences, figures, tables, examples(params, read_rounds(params)), params.spectrogram)
    write_bytes(page.encode(), REPORT)
    print(" ".join(sentences), f"See {REPORT}.")
