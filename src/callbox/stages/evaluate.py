"""Score one model on the hold-out site's full recordings."""

import pandas as pd

from callbox.core.files import write_bytes
from callbox.core.parquet import write_table
from callbox.core.paths import DOUBTS_FILE, MATCHES_FILE, MODELS, SCORES, SPECTROGRAMS, TABLES
from callbox.datasets.tables import optional_table
from callbox.inference.detector import Detector
from callbox.project.params import Params
from callbox.scores.doubt import CheckedHoldout
from callbox.scores.holdout import Holdout


def run(params: Params, name: str) -> None:
    if not (MODELS / name / "model.onnx").exists():  # `calls`, without call labels
        write_bytes(b"There is no such model.\n", SCORES / name / "none")
        return
    detector, out = Detector.open(MODELS / name / "model.onnx"), SCORES / name
    validation = detector.metadata.model_dump(include={"threshold", "val_f1_iou50"}, exclude_none=True)
    write_table(pd.DataFrame([validation]), out / "validation.parquet")
    if params.holdout is None:
        return
    whole = Holdout.read(params.holdout, TABLES, SPECTROGRAMS)
    holdout = CheckedHoldout.of(whole, optional_table(DOUBTS_FILE, [params.holdout]))
    if unchecked := len(whole.recordings) - len(holdout.recordings):
        print(f"{params.holdout}: {unchecked:,} recordings are not scored, since nobody has checked them")
    curves, counts, matches = holdout.score(detector)
    found, hit = counts[["detections_f1_at_val_threshold", "matches_f1_at_val_threshold"]].sum()
    print(
        f"{name}: finds {hit:,} of the {counts['annotations'].sum():,} calls in {params.holdout}, "
        f"and {found - hit:,} false ones."
    )
    write_table(curves, out / "curves.parquet")
    write_table(counts, out / "recordings.parquet")
    write_table(matches, out / MATCHES_FILE)
    # Scored here, after training has ended, so that they cannot choose a checkpoint.
    write_table(holdout.score_epochs(MODELS / name / "epochs"), out / "epochs.parquet")
