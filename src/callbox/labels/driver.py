"""Running a method: on whole annotations for `callbox refine`, and on a project's clips for its stage."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from callbox.core.geometry import EDGES, at_least
from callbox.datasets.clips import WHOLE, cut, outlines, recording_numbers
from callbox.datasets.labelset import LabelSet
from callbox.inference.detector import Detector
from callbox.labels.calls import Bouts, Calls
from callbox.labels.fused_clips import published_calls
from callbox.labels.published import apply_rule
from callbox.labels.rule import Rule
from callbox.labels.teacher_views import consensus_calls
from callbox.spectrograms.read import Frames

METHODS = {"published": published_calls, "consensus": consensus_calls}

# The label set, and the human boxes with their outcomes.
Relabelled = tuple[LabelSet, pd.DataFrame]


def find_calls(bouts: Bouts, teacher: Detector, rule: Rule) -> Calls:
    """The calls in whole annotations, by the rule's method."""
    return METHODS[rule.method](bouts, teacher, rule)


def relabel(
    bouts: LabelSet,
    rule: Rule,
    teacher: Callable[[], Detector],
    proposals: Callable[[], pd.DataFrame],
    spectrograms: Path,
) -> Relabelled:
    """Put call boxes in place of the human boxes of bout-labelled clips.

    Args:
        bouts: The clips and their human boxes.
        rule: The method and its thresholds.
        teacher: Opens the teacher. Only a method that masks calls it.
        proposals: Reads the teacher's boxes in these clips. Only the published rule calls it.
        spectrograms: The folder of the stored spectrograms.
    """
    if rule.masks:
        return _by_annotation(bouts, teacher(), spectrograms, rule)
    return _by_clip(bouts, proposals(), rule)


def _by_clip(bouts: LabelSet, proposals: pd.DataFrame, rule: Rule) -> Relabelled:
    proposals = proposals[at_least(proposals["confidence"].to_numpy(), rule.conf)]  # most are weaker
    result = apply_rule(bouts.boxes, proposals, rule)
    source = bouts.boxes.drop(columns=result.boxes.columns, errors="ignore").take(result.replaces)
    boxes = result.boxes.join(source.reset_index(drop=True)).sort_values("clip", kind="stable")
    return LabelSet(bouts.clips, boxes), result.outcomes


def _by_annotation(bouts: LabelSet, teacher: Detector, spectrograms: Path, rule: Rule) -> Relabelled:
    """Decided on whole annotations and only then cut into clips, so that overlapping clips agree."""
    clips = bouts.clips.assign(number=recording_numbers(bouts.clips))
    recordings = outlines(clips, ["number", "dataset", "recording"])
    parts_of = bouts.boxes.join(clips["number"], on="clip").groupby(["number", "annotation"], as_index=False)
    annotations = parts_of.agg(WHOLE | dict.fromkeys(["annotation_s", "label", "annotation_id"], "first"))
    edges, number = annotations[EDGES].to_numpy(float), annotations["number"].to_numpy()
    whole = Bouts(edges, number, recordings, partial(Frames, folder=spectrograms))
    found, outcome = find_calls(whole, teacher, rule)

    source = annotations.drop(columns=EDGES).take(found["annotation"].to_numpy()).reset_index(drop=True)
    found = (
        found.drop(columns="annotation").join(source).join(recordings[["dataset", "recording"]], on="number")
    )
    parts = cut(found, bouts.clips, teacher.metadata.spectrogram)
    carried = ["confidence", "annotation", "annotation_s", "label", "annotation_id", "doubtful"]
    parts = parts[["clip", *EDGES]].join(
        found[carried].take(parts["annotation"].to_numpy()).set_index(parts.index)
    )
    doubtful = parts.pop("doubtful")
    labels = LabelSet(bouts.clips, parts[~doubtful], parts.loc[doubtful, ["clip", *EDGES, "annotation"]])
    return labels, bouts.boxes.assign(outcome=pd.array(outcome[parts_of.ngroup().to_numpy()], dtype="str"))
