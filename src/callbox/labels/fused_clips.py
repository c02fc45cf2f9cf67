"""The published rule for whole annotations: it is applied clip by clip, and the clips' boxes are fused."""

import numpy as np
import pandas as pd

from callbox.core.geometry import EDGES
from callbox.datasets.clips import cut, make_clips
from callbox.inference.detector import Detector
from callbox.inference.fusion import fuse, windows
from callbox.inference.proposals import propose
from callbox.labels.calls import Bouts, Calls
from callbox.labels.outcomes import OUTSIDE_BAND
from callbox.labels.pairing import merged
from callbox.labels.published import apply_rule
from callbox.labels.rule import Rule


def published_calls(bouts: Bouts, teacher: Detector, rule: Rule) -> Calls:
    """Unlike in training, an annotation without a call costs the others in its clip nothing."""
    clips = make_clips(bouts.recordings.assign(start_s=0.0))
    annotations = bouts.recordings.take(bouts.recording).reset_index(drop=True)
    human = cut(
        annotations.join(pd.DataFrame(bouts.edges, columns=EDGES)), clips, teacher.metadata.spectrogram
    )
    clip_windows = [window for count in bouts.recordings["frames"] for window in windows(count)]
    clips = clips[clips["clip"].isin(human["clip"])]
    proposals = propose(teacher, clips, bouts.source(clips), human, rule.conf)

    outcomes = apply_rule(human, proposals, rule).outcomes
    replaced = human[outcomes["outcome"] == "replaced"]
    result = apply_rule(replaced, proposals, rule)
    found = result.boxes[[*EDGES, "confidence"]].to_numpy()
    origin = replaced["annotation"].to_numpy()[result.replaces]

    central = np.array(
        [clip_windows[clip].keeps(box) for clip, box in zip(result.boxes["clip"], found, strict=True)], bool
    )
    # An annotation whose calls were all seen at the edges of clips keeps those.
    central |= ~np.isin(origin, origin[central])
    calls, annotation = fuse(found[central], 0, recording=origin[central])
    kept = merged(calls[:, :4], calls[:, 4], rule.merge_iou, bouts.recording[annotation])

    outcome = np.full(len(bouts.edges), OUTSIDE_BAND, object)
    for name in ("no_teacher_box", "sticks_out", "replaced"):  # the best of its clips has the last word
        outcome[outcomes.loc[outcomes["outcome"] == name, "annotation"]] = name
    boxes = pd.DataFrame(calls[kept], columns=[*EDGES, "confidence"])
    return Calls(boxes.assign(annotation=annotation[kept], doubtful=False, unchanged=False), outcome)
