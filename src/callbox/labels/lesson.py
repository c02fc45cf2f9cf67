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


class Lesson:
    """What the splitter has been told of one label. In all boxes, the label's number is 0.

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
