"""A label set as one table in recording time, with the parts of each call put together again."""

from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations.types import ACCEPTED, DOUBTFUL, REJECTED, REVIEW
from callbox.core.geometry import EDGES, TOLERANCE
from callbox.core.image import STEP_S
from callbox.core.parquet import read_table
from callbox.core.paths import DECISIONS_FILE, DOUBTS_FILE, LABELS
from callbox.datasets.clips import WHOLE
from callbox.datasets.labelset import CLIPS_FILE, CORRECTION, OUTCOMES_FILE, LabelSet
from callbox.datasets.tables import optional_table
from callbox.inference.fusion import fuse

COLUMNS = ["recording", *EDGES, "label", "confidence", "annotation_id", REVIEW, "dataset"]
_SOURCE = ["dataset", "recording", "annotation"]
# Nearly every call lies in two clips. Where few boxes have a twin, each clip was decided by itself.
TWINLESS_SHARE = 0.9


def find_label_set(given: Path) -> Path | None:
    """The folder of a label set that is given by its path or, in a project, by its name."""
    folder = given if given.exists() else LABELS / given
    return folder if (folder / CLIPS_FILE).is_file() else None


def project_of(label_set: Path) -> Path:
    return (label_set.absolute() / "../../..").resolve()


def whole_boxes(folder: Path) -> pd.DataFrame:
    """Every box of a label set, with COLUMNS: the calls, and those that are doubtful or were rejected."""
    labels, root = LabelSet.read(folder), project_of(folder)
    clips = labels.clips[["dataset", "recording", "level", "span_start_s"]].assign(
        clip_s=labels.clips["start_s"]
    )
    boxes = labels.boxes.reindex(
        columns=["clip", *EDGES, "annotation", "label", "confidence", "annotation_id", CORRECTION]
    )
    boxes = boxes.join(clips, on="clip")
    is_made = (boxes["level"] == "bout") & boxes["confidence"].notna() & boxes[CORRECTION].isna()
    made = _joined(boxes[is_made])
    if len(made) > TWINLESS_SHARE * is_made.sum():
        made = _fused(boxes[is_made])
    others = _joined(boxes[~is_made])
    others[REVIEW] = np.where(others[CORRECTION].notna(), ACCEPTED, "")

    datasets = clips["dataset"].unique().tolist()
    marked = [optional_table(file, datasets, root) for file in (DOUBTS_FILE, DECISIONS_FILE)]
    doubts = _doubts(labels, clips, folder, pd.concat(marked))
    tables = [made, others, doubts.assign(**{REVIEW: DOUBTFUL})]
    if len(marked[1]) and (folder / OUTCOMES_FILE).exists():
        tables.append(marked[1][marked[1][REVIEW] == REJECTED])
    table = pd.concat([table.reindex(columns=COLUMNS) for table in tables])
    texts = dict.fromkeys(["recording", "label", "annotation_id", REVIEW, "dataset"], "str")
    table = table.astype(texts).fillna(dict.fromkeys(texts, ""))
    table = table.round({"start_s": 6, "end_s": 6, "low_hz": 1, "high_hz": 1, "confidence": 4})
    return table.sort_values(["dataset", "recording", "start_s"], ignore_index=True)


def _joined(parts: pd.DataFrame) -> pd.DataFrame:
    """Parts of one box are alike but for their times, and overlap or meet where a span begins."""
    keys = [key for key in [*_SOURCE, "low_hz", "high_hz", "confidence", CORRECTION] if key in parts]
    parts = parts.assign(alike=parts.groupby(keys, dropna=False).ngroup()).sort_values(["alike", "start_s"])
    reached_s = parts.groupby("alike")["end_s"].cummax().groupby(parts["alike"]).shift()
    slack_s = np.where(parts["start_s"] == parts["span_start_s"], TOLERANCE, -TOLERANCE)
    box = (~(parts["start_s"] < reached_s + slack_s)).cumsum()
    return parts.groupby(box.to_numpy()).agg(dict.fromkeys(parts.columns, "first") | WHOLE)


def _fused(boxes: pd.DataFrame) -> pd.DataFrame:
    """The published rule's boxes. Each comes from the clip in whose middle it lies, if that has any."""
    centre_s = (boxes["start_s"] + boxes["end_s"]) / 2 - boxes["clip_s"]
    source = boxes.groupby(_SOURCE).ngroup()
    owner = boxes["clip"] - (centre_s < STEP_S / 2) + (centre_s >= 1.5 * STEP_S)
    has_owner = pd.MultiIndex.from_arrays([source, owner]).isin(
        pd.MultiIndex.from_arrays([source, boxes["clip"]])
    )
    kept = (owner == boxes["clip"]) | ~has_owner
    calls, own = fuse(
        boxes.loc[kept, [*EDGES, "confidence"]].to_numpy(float), 0, recording=source[kept].to_numpy()
    )
    fused = boxes.groupby(source).first().take(own)
    fused[[*EDGES, "confidence"]] = calls
    return fused


def _doubts(labels: LabelSet, clips: pd.DataFrame, folder: Path, marked: pd.DataFrame) -> pd.DataFrame:
    """The masks, and the human boxes that the published rule did not replace."""
    parts = labels.masks.join(clips, on="clip")
    names = ["label", "annotation_id"]
    human = labels.boxes
    if (folder / OUTCOMES_FILE).exists():
        human = read_table(folder / OUTCOMES_FILE)
        lost = human[(human["outcome"] != "replaced") & ~human["clip"].isin(labels.masks["clip"])]
        parts = pd.concat([parts, lost[labels.masks.columns].join(clips, on="clip")], ignore_index=True)
    sources = human.join(clips, on="clip").reindex(columns=[*_SOURCE, *names]).groupby(_SOURCE).first()
    doubts = _joined(parts).join(sources, on=_SOURCE)
    if len(marked):
        keys = ["dataset", "recording", "start_s"]
        own = doubts[keys].join(marked.groupby(keys)["label"].first(), on=keys)["label"]
        doubts["label"] = doubts["label"].astype("str").fillna(own)
    return doubts
