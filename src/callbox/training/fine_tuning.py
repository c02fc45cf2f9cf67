"""Fine-tuning the shipped splitter on a project's call labels."""

from pathlib import Path

import numpy as np
import pandas as pd

from callbox.audio.recording import Recording
from callbox.core.geometry import EDGES, simultaneous
from callbox.core.image import CLIP_S
from callbox.datasets.clips import recording_numbers
from callbox.datasets.labelset import LabelSet
from callbox.datasets.scenes.recorded import recorded_scenes
from callbox.datasets.scenes.scene import FRAMES
from callbox.datasets.store import Store
from callbox.datasets.training_calls import training_calls
from callbox.models.network.checkpoint import blend
from callbox.models.network.splitter import load_splitter, save_splitter
from callbox.models.schedule import SplitterSchedule
from callbox.models.shipped import SPLITTER_CHECKPOINT
from callbox.spectrograms.zoom import CALL_FRAMES, MAX_CALL_S
from callbox.training.lessons import Scenes
from callbox.training.resuming import resume_folder
from callbox.training.splitter import train_splitter

# The way back to the shipped weights. Without it, species unlike the labelled ones lose their faint calls.
BLEND = 0.5
# How far a scene reaches from its call, in call lengths, if those are judged twice too long.
REACH = 2 * FRAMES / CALL_FRAMES


def fine_tune(settings: SplitterSchedule, labels: Path, store: Store, out: Path) -> int:
    """Learn from the training clips of a label set, write model.pt and model.onnx, and count its calls.

    Without a call that a person drew or accepted, it writes nothing.
    """
    calls = teaching_calls(LabelSet.read(labels))
    if not calls["clear"].any():
        return 0
    calls.loc[store.image.is_time_only(calls[EDGES].to_numpy()), ["low_hz", "high_hz"]] = np.nan
    recordings: dict[int, Recording] = {}
    for dataset, own in calls.drop_duplicates("number").groupby("dataset"):
        recordings |= dict(
            zip(own["number"], store.open_recordings(str(dataset), own["recording"]), strict=True)
        )
    with resume_folder("splitter", settings, *sorted(labels.glob("*.parquet"))) as folder:
        scenes = recorded_scenes(calls, recordings, settings.scenes // 2, settings.seed)
        recorded = Scenes(scenes, settings.scenes, folder / "recorded")
        network = train_splitter(settings, folder, SPLITTER_CHECKPOINT, recorded)
        blend(network, load_splitter(SPLITTER_CHECKPOINT), BLEND)
        save_splitter(network, out / "model")
    return int(calls["clear"].sum())


def teaching_calls(labels: LabelSet) -> pd.DataFrame:
    """The whole calls that train. A `clear` one is far from any unsure box: scenes have no masks."""
    calls = training_calls(labels)
    unsure = labels.clips[labels.clips["clip"].isin(labels.unsure_clips())]
    length_s = (
        (calls["end_s"] - calls["start_s"]).groupby([calls["dataset"], calls["label"]]).transform("median")
    )
    reach_s = REACH * length_s.clip(upper=MAX_CALL_S).to_numpy()[:, None] * [-1, 1]
    recording = recording_numbers(calls, unsure)
    stretches = unsure[["start_s"]].to_numpy() + np.array([0, CLIP_S])
    near, _ = simultaneous(
        calls[EDGES[:2]].to_numpy() + reach_s, stretches, *np.split(recording, [len(calls)])
    )
    calls["clear"] = np.bincount(near, minlength=len(calls)) == 0
    return calls.assign(number=recording_numbers(calls), species=calls.groupby(["dataset", "label"]).ngroup())
