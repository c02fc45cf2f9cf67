from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from songs import series

from callbox import CallboxError
from callbox.core.geometry import EDGES
from callbox.scores.doubt import CheckedHoldout
from callbox.scores.evaluation import Evaluation
from callbox.scores.holdout import Holdout

RECORDINGS = pd.DataFrame({"recording": ["models.wav", "a.wav"]})
BOXES = series(1, 0.3, 4)


def test_a_holdout_scores_only_against_a_persons_boxes(monkeypatch):
    calls = pd.concat([BOXES[:1].assign(recording="models.wav", confidence=0.9), BOXES[:2]])
    # The second call lies in a doubtful box, the third box is in doubt, and the fourth is false.
    holdout = CheckedHoldout.of(Holdout(RECORDINGS, calls, Path()), BOXES[1:3])
    assert holdout.recordings["recording"].tolist() == ["a.wav"] and holdout.calls["span"].tolist() == [0, 0]

    found = BOXES[EDGES].assign(confidence=0.5).to_numpy()
    evaluation = Evaluation(found, np.zeros(4, int), found[:2, :4], np.zeros(2, int))
    monkeypatch.setattr(Evaluation, "run", lambda *_: evaluation)
    assert holdout.evaluate(None).found.tolist() == found[[0, 1, 3]].tolist()


def test_a_holdout_that_nobody_checked_is_refused():
    with pytest.raises(CallboxError, match="nothing to score against"):
        CheckedHoldout.of(Holdout(RECORDINGS, BOXES.assign(confidence=0.9), Path()), BOXES[:0])
