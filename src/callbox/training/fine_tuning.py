"""Fine-tuning the shipped splitter on a project's call labels."""

from pathlib import Path

import numpy as np
import pandas as pd

from callbox.audio.recording import Recording
from callbox.core.geometry import EDGES
from callbox.datasets.clips import WHOLE, recording_numbers
from callbox.datasets.labelset import LabelSet
from callbox.datasets.scenes.recorded import recorded_scenes
from callbox.datasets.store import Store
from callbox.models.network.checkpoint import blend
from callbox.models.network.splitter import load_splitter, save_splitter
from callbox.models.schedule import SplitterSchedule
from callbox.models.shipped import SPLITTER_CHECKPOINT
from callbox.training.lessons import Scenes
from callbox.training.resuming import resume_folder
from callbox.training.splitter import train_splitter

# The way back to the shipped weights. Without it, species unlike the labelled ones lose their faint calls.
BLEND = 0.5


def fine_tune(settings: SplitterSchedule, labels: Path, store: Store, out: Path) -> int:
    """Learn from the training clips of a label set, write model.pt and model.onnx, and count its calls."""
    calls = _whole_calls(LabelSet.read(labels))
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
    return len(calls)


def _whole_calls(labels: LabelSet) -> pd.DataFrame:
    boxes = labels.boxes.join(labels.used_for("train")[["dataset", "recording"]], on="clip", how="inner")
    calls = boxes.groupby(["dataset", "recording", "annotation", "label"], as_index=False).agg(WHOLE)
    return calls.assign(number=recording_numbers(calls), species=calls.groupby(["dataset", "label"]).ngroup())
