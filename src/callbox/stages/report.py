"""Write report.html."""

import pandas as pd

from callbox.analysis.rounds import read_rounds
from callbox.files import write_bytes
from callbox.layout import HOLDOUT_COUNTS, REPORT, RESULT_TABLES
from callbox.params import Params
from callbox.plots import PLOTS
from callbox.report.figures import draw
from callbox.report.findings import findings
from callbox.report.gallery import examples
from callbox.report.page import render

# Names such as 2024 or NA stay text.
NAMES = dict.fromkeys(["model", "labels", "round", "before", "after", "dataset"], str)


def run(params: Params) -> None:
    tables = {path.stem: pd.read_csv(path, converters=NAMES) for path in RESULT_TABLES.glob("*.csv")}
    sentences = findings(params, tables, pd.read_csv(HOLDOUT_COUNTS, converters=NAMES))
    figures = {plot.title: svg for plot in PLOTS.values() if (svg := draw(plot, [*params.scored, "release"]))}
    page = render(sentences, figures, tables, examples(params, read_rounds(params)), params.spectrogram)
    write_bytes(page.encode(), REPORT)
    print(" ".join(sentences), f"See {REPORT}.")
