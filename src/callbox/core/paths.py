"""Where a project keeps what. Paths are relative to its root, where stages run."""

from pathlib import Path

PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
DIGESTS = Path("data/digests")
INIT_DIGEST = DIGESTS / "train.init"
RECORDINGS = Path("data/recordings")
DOWNLOADS = Path("data/downloads")  # no DVC output: DVC would delete it before a stage could resume
TABLES = Path("data/tables")
TRUTH = Path("data/truth")
SPECTROGRAMS = Path("data/spectrograms")
CLIPS = Path("data/clips")
PROPOSALS = Path("data/proposals")
LABELS = Path("data/labels")
SCORES = Path("data/scores")
RESUME = Path(".dvc/tmp/callbox")  # which DVC neither tracks nor deletes, and Git ignores
MODELS = Path("models")
INIT = MODELS / "init"
NAMED_INITS = ("random", "simulated", "coco")  # any other `train.init` is a path
METRICS = Path("metrics")
CURVES = METRICS / "training"
HOLDOUT_COUNTS = METRICS / "holdout.csv"
RESULT_TABLES = METRICS / "tables"
PLOTS = METRICS / "plots"
REPORT = Path("report.html")
SUMMARY = METRICS / "summary.json"
