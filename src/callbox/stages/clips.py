"""Cut all datasets into clips and split them."""

import pandas as pd

from callbox.core.parquet import read_table
from callbox.core.paths import CLIPS, DOUBTS_FILE, SPECTROGRAMS, TABLES
from callbox.datasets.clips import cut, touched
from callbox.datasets.labelset import LabelSet
from callbox.datasets.tables import optional_table
from callbox.project.assign_clips import plan_clips
from callbox.project.params import Params
from callbox.spectrograms.read import DAMAGED, INDEX


def run(params: Params) -> None:
    indexes = {name: read_table(SPECTROGRAMS / name / INDEX) for name in params.datasets}
    annotations = {name: read_table(TABLES / name / "annotations.parquet") for name in params.datasets}
    doubts = optional_table(DOUBTS_FILE, params.datasets)
    clips, human = plan_clips(params, indexes, annotations, doubts)
    masks = cut(doubts, clips, params.spectrogram).drop(columns="annotation_s").assign(annotation=-1)
    everything = LabelSet(clips, human, masks)
    for name in params.datasets:
        _leave_out_damage(everything.clips, name)
    everything.write(CLIPS)
    sounds = everything.clips.query("fingerprint != ''").drop_duplicates(["dataset", "recording"])
    if copies := sounds["fingerprint"].duplicated().sum():
        print(
            f"{copies:,} recordings repeat another's sound. Call labels use only the first, "
            "and no copy of validation audio trains."
        )
    for name in params.datasets:
        data = everything.of([name])
        role = (
            "held out"
            if name == params.holdout
            else f"{len(data.used_for('train')):,} train, {len(data.used_for('val')):,} validate"
        )
        print(f"{name}: {len(data.clips):,} clips, {role}")
        if lost := len(annotations[name]) - data.boxes["annotation"].nunique():
            print(f"  {lost:,} annotations lie outside spectrogram.low_hz to high_hz, and are in no clip")


def _leave_out_damage(clips: pd.DataFrame, name: str) -> None:
    """A damaged stretch is stored as silence, which it was not."""
    if not (SPECTROGRAMS / name / DAMAGED).exists():
        return
    damaged = read_table(SPECTROGRAMS / name / DAMAGED).assign(dataset=name)
    spoilt = touched(clips, damaged)
    clips.loc[spoilt, "use"] = "none"
    for recording, count in clips.loc[spoilt, "recording"].value_counts(sort=False).items():
        print(f"{name}: {recording} is damaged, and {count:,} of its clips neither train nor validate")
