"""The bout datasets with call boxes in place of the human boxes, by either method."""

from functools import partial
from pathlib import Path

import pandas as pd

from callbox.core.geometry import EDGES
from callbox.datasets.clips import WHOLE, cut, outlines, recording_numbers
from callbox.datasets.labelset import LabelSet
from callbox.inference.detector import Detector
from callbox.labels.published import Rule, apply_rule
from callbox.labels.teacher_views import find_calls
from callbox.spectrograms.read import Frames

# The label set, and the human boxes with their outcomes.
Relabelled = tuple[LabelSet, pd.DataFrame]


def by_published_rule(bouts: LabelSet, proposals: pd.DataFrame, rule: Rule) -> Relabelled:
    result = apply_rule(bouts.boxes, proposals, rule)
    source = bouts.boxes.drop(columns=result.boxes.columns, errors="ignore").take(result.replaces)
    boxes = result.boxes.join(source.reset_index(drop=True)).sort_values("clip", kind="stable")
    return LabelSet(bouts.clips, boxes), result.outcomes


def by_consensus(bouts: LabelSet, teacher: Detector, spectrograms: Path, rule: Rule) -> Relabelled:
    """Decided on whole annotations and only then cut into clips, so that overlapping clips agree."""
    clips = bouts.clips.assign(owner=recording_numbers(bouts.clips))
    recordings = outlines(clips, ["owner", "dataset", "recording"])
    human = bouts.boxes.join(clips["owner"], on="clip")
    by_annotation = human.groupby(["owner", "annotation"], as_index=False)
    annotations = by_annotation.agg(
        WHOLE | dict.fromkeys(["annotation_s", "label", "annotation_id"], "first")
    )
    found, outcome = find_calls(teacher, recordings, annotations, partial(Frames, folder=spectrograms), rule)

    source = annotations.drop(columns=EDGES).take(found["annotation"].to_numpy()).reset_index(drop=True)
    found = (
        found.drop(columns="annotation").join(source).join(recordings[["dataset", "recording"]], on="owner")
    )
    parts = cut(found, bouts.clips, teacher.metadata.spectrogram)
    carried = ["confidence", "annotation", "annotation_s", "label", "annotation_id", "doubtful"]
    parts = parts[["clip", *EDGES]].join(
        found[carried].take(parts["annotation"].to_numpy()).set_index(parts.index)
    )
    doubtful = parts.pop("doubtful")
    labels = LabelSet(bouts.clips, parts[~doubtful], parts.loc[doubtful, ["clip", *EDGES, "annotation"]])
    return labels, bouts.boxes.assign(outcome=outcome[by_annotation.ngroup().to_numpy()])
