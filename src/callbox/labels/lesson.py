"""The guided method for one label, a few bouts at a time, so that someone who teaches it sees it learn."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from callbox.audio.recording import Recording
from callbox.core.geometry import at_least
from callbox.inference.splitter import Splitter
from callbox.labels.calls import Labelled, by_label, evenly
from callbox.labels.examples import HEARD, drawn_alike, hints_of, together
from callbox.labels.guided import decide, sure_from
from callbox.labels.rule import Rule
from callbox.labels.splitter_views import Hint, split
from callbox.labels.verdict import Found, concatenated
from callbox.spectrograms.zoom import IMAGE

AROUND_CALLS = 1.0  # call lengths before and after an example, in which the splitter finds it again
SAME_TYPE = 2  # the factor within which the call lengths of two bouts count as one call type
MAX_TYPES = 3


def call_types(lengths_s: np.ndarray, bout: np.ndarray) -> list[np.ndarray]:
    """Group examples by the median call length of their bouts, since one bird may both trill and wail.

    Args:
        lengths_s: Of each example. The first one's type comes first, and then those of the most bouts.
        bout: For each example, a number for the bout that it lies in.

    Returns:
        The positions of each type's examples, for at most MAX_TYPES.
    """
    left = pd.Series(np.log(lengths_s)).groupby(bout, sort=False).median()
    reach, types = np.log(SAME_TYPE), list[np.ndarray]()
    while len(left) and len(types) < MAX_TYPES:
        ordered = np.sort(left)
        near = ordered.searchsorted(left + reach) - ordered.searchsorted(left - reach)
        is_alike = (left - left.iloc[near.argmax() if types else 0]).abs() <= reach
        types.append(np.flatnonzero(np.isin(bout, left.index[is_alike])))
        left = left[~is_alike]
    return types


def best_calls(lessons: Sequence[Lesson], bouts: Labelled) -> pd.DataFrame:
    """Each bout's boxes by the lesson whose examples lie in it, or else by the one that is surest there."""
    count = len(bouts.edges)
    held = np.array([np.bincount(together(bouts, each.examples)[0], minlength=count) for each in lessons])
    sureness, tables = np.full(held.shape, -1.0), []
    for k, lesson in enumerate(lessons):
        if len(tried := np.flatnonzero(held[k] == held.max(axis=0))):
            boxes = lesson.calls(Labelled(*(column[tried] for column in bouts)))
            bout, confidence = tried[boxes["annotation"]], boxes["confidence"].to_numpy()
            typical = np.bincount(bout, confidence**2, count) / np.bincount(bout, confidence, count).clip(
                1e-9
            )
            sureness[k, tried] = typical[tried]
            tables.append(boxes.assign(annotation=bout, lesson=k))
    boxes = pd.concat(tables, ignore_index=True)
    return boxes[boxes.pop("lesson") == sureness.argmax(axis=0)[boxes["annotation"]]]


class Lesson:
    """What the splitter has been told of one call type. In all boxes, the label's number is 0.

    Args:
        splitter: The model.
        audio: The recordings, which the boxes name by position.
        examples: The label's calls as a person wants them. There may be none.
        bands_hz: For each example, the low and high frequency of the bout that it lies in.
        length_s: The call length to use if there are no examples.
    """

    def __init__(
        self,
        splitter: Splitter,
        audio: Sequence[Recording],
        examples: Labelled,
        bands_hz: np.ndarray,
        length_s: float,
    ):
        self.splitter, self.audio, self.examples = splitter, audio, examples
        self.hint = hints_of(splitter, audio, examples).get(0, Hint(length_s))
        self.confidence = np.empty(0)  # of all boxes so far, which set the label's standard

        # The error of the splitter's bands shows only where it finds the examples again.
        heard = evenly(by_label(examples).get(0, np.empty(0, int)), HEARD)
        heard = heard[~IMAGE.is_time_only(examples.edges[heard])]
        spans_s = examples.edges[heard, :2] + AROUND_CALLS * self.hint.length_s * np.array([-1, 1])
        around = IMAGE.within_band(np.hstack([spans_s.clip(0), bands_hz[heard]]))
        again = self._split(around, examples.recording[heard])
        middle_s, own = again.boxes[:, :2].mean(axis=1), examples.edges[heard][again.annotation]
        again = again.take((own[:, 0] <= middle_s) & (middle_s <= own[:, 1]))
        self.again = again._replace(annotation=examples.recording[heard][again.annotation])

    def calls(self, bouts: Labelled) -> pd.DataFrame:
        """The boxes in these bouts, as in `Calls.boxes`. None repeats an example."""
        bouts = bouts._replace(edges=IMAGE.within_band(bouts.edges))
        found = self._split(bouts.edges, bouts.recording)
        self.confidence = seen = np.concatenate([found.confidence, self.confidence])
        limit = sure_from(seen, np.zeros(len(seen), int))[: len(found.boxes)]

        both = concatenated(found._replace(annotation=bouts.recording[found.annotation]), self.again)
        made = Labelled(both.boxes, both.annotation, np.zeros(len(both.boxes), int))
        tells = at_least(both.confidence, limit.max(initial=0)) & (np.arange(len(both.boxes)) >= len(limit))
        found = found._replace(boxes=drawn_alike(made, tells, self.examples)[: len(limit)])
        return decide(found, limit, bouts, self.examples, together(bouts, self.examples)[0], Rule()).boxes

    def _split(self, edges: np.ndarray, recording: np.ndarray) -> Found:
        shown = np.flatnonzero(edges[:, 3] > edges[:, 2])
        hints = [self.hint] * len(shown)
        found = split(self.splitter, self.audio, recording[shown], edges[shown], hints, at_hand=True)
        return found._replace(annotation=shown[found.annotation])
