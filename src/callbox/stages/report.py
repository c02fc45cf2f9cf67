"""Write report.html."""

from callbox.core.files import write_bytes
from callbox.core.paths import MODELS, REPORT
from callbox.project.params import Params
from callbox.results.report.page import render
from callbox.results.report.sections import read_report


def run(params: Params) -> None:
    report = read_report(params)
    write_bytes(render(report).encode(), REPORT)
    verdict = report.verdict
    print(verdict.headline, *verdict.sentences, verdict.caveat, *report.labels.sentences, sep="\n")
    print(f"Next, open {REPORT}. To find calls in your recordings:")
    print(f"  callbox detect AUDIO --model {(MODELS / 'release/model.onnx').as_posix()} -o detections")
