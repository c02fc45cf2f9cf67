"""The guided method: a splitter is told where each bout is and how long its calls are."""

import numpy as np
import pandas as pd

from callbox.core.geometry import (
    EDGES,
    area,
    at_least,
    in_mel,
    intersection,
    iou,
    nesting,
    only_band,
    only_time,
    simultaneous,
)
from callbox.inference.splitter import Splitter
from callbox.labels.call_lengths import estimate_lengths
from callbox.labels.calls import Bouts, Calls, Guide, Labelled
from callbox.labels.examples import drawn_alike, hints_of
from callbox.labels.outcomes import OUTSIDE_BAND
from callbox.labels.rule import Rule
from callbox.labels.splitter_views import Hint, split
from callbox.labels.verdict import Found, settle
from callbox.spectrograms.zoom import IMAGE

SURE_SHARE = 0.45  # of the label's typical confidence
MIN_SURE = 0.1
DOUBT_SHARE = 0.5  # of what is sure: a weaker box is not even in doubt
SHARED = 0.5


def guided_calls(bouts: Bouts, splitter: Splitter, rule: Rule) -> Calls:
    """The examples are not among the boxes, and no box repeats one."""
    guide, human = bouts.guide(), IMAGE.within_band(bouts.edges)
    shown = np.flatnonzero(area(human) > 0)
    examples = Labelled(*(column[guide.examples.label >= 0] for column in guide.examples))

    # 1. Each label has a call length: that of its examples, the one given, or the splitter's estimate.
    hints = hints_of(splitter, guide.audio, examples)
    rest = shown[~np.isin(guide.label[shown], list(hints))]
    if guide.call_length_s:
        lengths_s = dict.fromkeys(guide.label[rest].tolist(), guide.call_length_s)
    else:
        unknown = Labelled(human[rest], bouts.recording[rest], guide.label[rest])
        lengths_s = estimate_lengths(splitter, guide.audio, unknown)
    hints |= {label: Hint(length_s) for label, length_s in lengths_s.items()}

    # 2. The splitter finds each bout's calls at two zooms, one at a time.
    told = [hints[label] for label in guide.label[shown]]
    found = split(splitter, guide.audio, bouts.recording[shown], human[shown], told)
    found = found._replace(annotation=shown[found.annotation])
    made = Labelled(found.boxes, bouts.recording[found.annotation], guide.label[found.annotation])

    # 3. A box is sure by the standard of its label, since faint birds get less confidence than near ones.
    limit = np.maximum(sure_from(found.confidence, made.label), rule.conf)

    # 4. Tops and bottoms move to where the examples have them.
    found = found._replace(boxes=drawn_alike(made, at_least(found.confidence, limit), examples))

    # 5. The examples replace their own boxes, duplicates merge, and what is unsure is doubtful.
    annotations = Labelled(human, bouts.recording, guide.label)
    calls = decide(found, limit, annotations, examples, guide.holders, rule)
    return calls._replace(lengths=_lengths(guide, hints))


def decide(
    found: Found, limit: np.ndarray, bouts: Labelled, examples: Labelled, holders: np.ndarray, rule: Rule
) -> Calls:
    """Tell the calls from the doubtful boxes.

    Args:
        found: The splitter's boxes.
        limit: For each, the confidence from which it is a call.
        bouts: Their annotations, within the image's band.
        examples: No box repeats one of these.
        holders: The annotations in which an example lies, and which so have a call already.
        rule: The thresholds.
    """
    human, sure = bouts.edges, at_least(found.confidence - limit, 0)
    found = found._replace(boxes=intersection(found.boxes, human[found.annotation]))
    made = Labelled(found.boxes, bouts.recording[found.annotation], bouts.label[found.annotation])
    kept = at_least(found.confidence, DOUBT_SHARE * limit) & (area(found.boxes) > 0)
    replaced = np.isin(np.arange(len(human)), [*found.annotation[kept & sure], *holders])
    kept &= ~_on_example(made, examples, rule.merge_iou)

    calls, weak = found.take(kept & sure), found.take(kept & ~sure)
    settled = replaced | (area(human) <= 0)
    final, doubtful = settle(calls, weak, human, settled, bouts.recording, rule.merge_iou, sameness)
    outcome = np.select([replaced, settled], ["replaced", OUTSIDE_BAND], "no_teacher_box").astype(object)
    return Calls(_table(final, doubtful, settled), outcome)


def sure_from(confidence: np.ndarray, label: np.ndarray) -> np.ndarray:
    """For each box, the confidence from which a box of its label is a call."""
    typical = np.bincount(label, confidence**2)[label] / np.bincount(label, confidence)[label]
    return np.maximum(SURE_SHARE * typical, MIN_SURE)


def sameness(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The IoU in time of boxes that share a band. Two bouts give one call two heights, so area tells less."""
    return iou(only_time(a), only_time(b)) * (nesting(only_band(a), only_band(b)) >= SHARED)


def _on_example(made: Labelled, examples: Labelled, merge_iou: float) -> np.ndarray:
    """Whether each box is the same call as an example, or shares half its time with one of its label."""
    i, j = simultaneous(made.edges, examples.edges, made.recording, examples.recording)
    a, b = in_mel(made.edges[i]), in_mel(IMAGE.fill_band(examples.edges[j]))
    own = (made.label[i] == examples.label[j]) & (nesting(only_time(a), only_time(b)) >= SHARED)
    return np.bincount(i[own | (sameness(a, b) >= merge_iou)], minlength=len(made.edges)) > 0


def _table(final: Found, doubtful: np.ndarray, replaced: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(final.boxes, columns=EDGES).assign(
        confidence=final.confidence,
        annotation=final.annotation,
        doubtful=doubtful,
        unchanged=~replaced[final.annotation],
    )


def _lengths(guide: Guide, hints: dict[int, Hint]) -> pd.DataFrame:
    counts = np.bincount(guide.examples.label + 1, minlength=len(guide.names) + 1)[1:]
    other = "given" if guide.call_length_s else "estimated"
    rows = [
        (guide.names[label], hints[label].length_s, "examples" if counts[label] else other, counts[label])
        for label in sorted(hints)
    ]
    return pd.DataFrame(rows, columns=["label", "call_length_s", "source", "examples"])


def describe_lengths(lengths: pd.DataFrame) -> list[str]:
    """A line for each row of `Calls.lengths`."""
    return [
        f"{label or 'Without a label'}: calls of {length_s:.2g} s, "
        + (f"from {count:,} example{'s' * (count > 1)}." if count else f"as {source}.")
        for label, length_s, source, count in lengths.itertuples(index=False)
    ]
