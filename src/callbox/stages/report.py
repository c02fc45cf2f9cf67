"""Write report.html."""

from callbox.core.files import write_bytes
from callbox.core.paths import REPORT
from callbox.project.params import Params
from callbox.results.report.page import render
from callbox.results.report.sections import read_report


def run(params: Params) -> None:
    report = read_report(params)
    write_bytes(render(report).encode(), REPORT)
    print(report.verdict.headline, *report.verdict.sentences, report.verdict.caveat)
    print(*report.labels.sentences, f"See {REPORT}.")
