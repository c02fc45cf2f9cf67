"""What became of each human box."""

import numpy as np
import pandas as pd

OUTCOMES = ["replaced", "no_teacher_box", "sticks_out"]
OUTSIDE_BAND = "outside_band"  # of an annotation that the spectrogram does not show


def outcome_codes(replaced: np.ndarray, overlapped: np.ndarray) -> np.ndarray:
    """Positions in OUTCOMES, from whether each human box was replaced, and whether a teacher box met it."""
    return np.where(replaced, 0, 1 + overlapped)


def in_training(outcomes: pd.DataFrame, clips: pd.DataFrame) -> pd.DataFrame:
    """The human boxes of the clips that train, or that would if they were not discarded."""
    return outcomes[clips["use"].isin(["train", "discarded"]).to_numpy()[outcomes["clip"]]]


def unreplaced_share(outcome: pd.Series) -> float:
    """The share of human boxes without a call. A method that masks has masked just these."""
    return int((outcome != "replaced").sum()) / max(len(outcome), 1)
