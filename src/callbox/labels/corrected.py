"""A round's labels with a person's corrections in place of the model's boxes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from callbox.annotations.types import ACCEPTED, DOUBTFUL, REVIEW
from callbox.core.geometry import EDGES
from callbox.core.image import FRAME_S, Image
from callbox.datasets.clips import cut
from callbox.datasets.corrections import overruled
from callbox.datasets.labelset import CORRECTION, LabelSet, by_clip
from callbox.labels.driver import Relabelled
from callbox.labels.rule import Rule


def relabel_corrected(
    bouts: LabelSet,
    decided: pd.DataFrame,
    relabel: Callable[[LabelSet], Relabelled],
    rule: Rule,
    image: Image,
) -> Relabelled:
    """Run a method, and then let the corrections overrule it.

    Args:
        bouts: The clips, their human boxes, and the masks of doubtful annotations.
        decided: A person's decisions, as `datasets.corrections.decisions` gives them, with their dataset.
        relabel: The method.
        rule: Its settings.
        image: The project's spectrogram.
    """
    if decided.empty:
        labels, outcomes = relabel(bouts)
        return replace(labels, masks=by_clip(labels.masks, bouts.masks)), outcomes
    clips, keys = bouts.clips, ["dataset", "annotation"]
    checked = pd.MultiIndex.from_frame(decided.loc[decided["checked"], keys])

    def is_checked(boxes: pd.DataFrame) -> np.ndarray:
        return pd.MultiIndex.from_frame(boxes.join(clips["dataset"], on="clip")[keys]).isin(checked)

    # A checked bout must not cost its clip, as one without a teacher box would under the published rule.
    # The other methods keep it in sight: the splitter learns from how its boxes there differ.
    done = is_checked(bouts.boxes)
    labels, outcomes = relabel(bouts if rule.masks else replace(bouts, boxes=bouts.boxes[~done]))
    outcomes = bouts.boxes.assign(
        outcome=outcomes["outcome"].reindex(bouts.boxes.index).mask(done, "replaced")
    )

    made = labels.boxes[~is_checked(labels.boxes)]
    windows = clips[["dataset", "recording"]].assign(
        from_s=clips["start_s"], to_s=clips["start_s"] + clips["frames"] * FRAME_S
    )
    gives_way, accounted_for = overruled(made.join(windows, on="clip"), decided)
    accepted, doubted = (
        _parts(decided[decided[REVIEW] == state], clips, image) for state in (ACCEPTED, DOUBTFUL)
    )
    source = (
        bouts.boxes.join(clips["dataset"], on="clip").groupby(keys)[["annotation_s", "annotation_id"]].first()
    )
    accepted = accepted.join(source, on=keys).drop(columns="dataset").assign(confidence=1.0)
    masks = [bouts.masks, labels.masks[~is_checked(labels.masks)], made[gives_way & ~accounted_for], doubted]
    masks = [table[bouts.masks.columns] for table in masks]
    return LabelSet(clips, by_clip(made[~gives_way], accepted), by_clip(*masks)), outcomes


def _parts(decided: pd.DataFrame, clips: pd.DataFrame, image: Image) -> pd.DataFrame:
    parts = cut(decided, clips, image)
    whole = decided[["dataset", "annotation", "label"]].take(parts["annotation"].to_numpy())
    return parts[["clip", *EDGES]].join(whole.reset_index(names=CORRECTION))
