"""Where a project keeps what. Paths are relative to its root, where stages run."""

from pathlib import Path

PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
DIGESTS = Path("data/digests")
INIT_DIGEST = DIGESTS / "train.init"
TEACHER_DIGESTS = DIGESTS / "teachers"  # one for each round
SPLITTER_USE = TEACHER_DIGESTS / "any.splitter"
REVIEW_DIGESTS = DIGESTS / "reviewed"  # one for each dataset
RECORDINGS = Path("data/recordings")
CHANGE = RECORDINGS / ".change.partial"  # where `add` and `remove` work, which DVC and Git ignore
UNDO = CHANGE / "undo.json"  # there while a dataset and the params may not agree
DOWNLOADS = Path("data/downloads")  # no DVC output: DVC would delete it before a stage could resume
TABLES = Path("data/tables")
EXAMPLES_FILE = "examples.parquet"  # beside a dataset's tables, if it has any
DOUBTS_FILE = "doubts.parquet"  # likewise: the annotations that are marked as doubtful
DECISIONS_FILE = "decisions.parquet"  # likewise: what a person decided about the calls in its bouts
TRUTH = Path("data/truth")
SPECTROGRAMS = Path("data/spectrograms")
CLIPS = Path("data/clips")
PROPOSALS = Path("data/proposals")
LABELS = Path("data/labels")
SCORES = Path("data/scores")
MATCHES_FILE = "matches.parquet"  # beside a model's scores: its detections and the true calls
RESUME = Path(".dvc/tmp/callbox")  # which DVC neither tracks nor deletes, and Git ignores
MODELS = Path("models")
INIT = MODELS / "init"
SPLITTER = MODELS / "splitter"
MODEL_SUFFIXES = (".onnx", ".pt")  # a teacher with one of these is a path
NAMED_INITS = ("random", "simulated", "coco")  # any other `train.init` is a path
METRICS = Path("metrics")
CURVES = METRICS / "training"
HOLDOUT_COUNTS = METRICS / "holdout.csv"
RESULT_TABLES = METRICS / "tables"
PLOTS = METRICS / "plots"
REPORT = Path("report.html")
SUMMARY = METRICS / "summary.json"


def reviewed_table(dataset: str) -> Path:
    """Its corrections. They lie beside its folder, since a stage that makes that folder first deletes it."""
    return RECORDINGS / f"{dataset}.reviewed.csv"
