"""Which clips of a project train, which validate, and which are held out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from callbox.core.errors import CallboxError, raise_problems
from callbox.datasets.clips import cut, make_clips
from callbox.datasets.splits import random_keys, size_validation, split_spans
from callbox.project.params import Params
from callbox.project.roles import training_sets

Tables = Mapping[str, pd.DataFrame]


def plan_clips(params: Params, indexes: Tables, annotations: Tables) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clips of all datasets and their human boxes.

    A clip's `use` is train, val or none. The hold-out's is what `release` does with it: no other label
    set takes its clips at all.
    """
    spans = pd.concat(
        [split_spans(indexes[name], params.splits).assign(dataset=name) for name in sorted(params.datasets)],
        ignore_index=True,
    )
    spans["level"] = spans["dataset"].map({name: dataset.level for name, dataset in params.datasets.items()})
    _refuse_shared_holdout(spans, params.holdout)
    # Without call labels the bouts validate, once they are refined.
    level = "call" if training_sets(params, "call") else "bout"
    can_validate = spans["level"].isin(["call", level])
    copy = _copies(spans, can_validate)

    whole = pd.concat(
        [table.assign(dataset=name) for name, table in sorted(annotations.items())], ignore_index=True
    )
    teaching = spans["dataset"].isin(training_sets(params, level)).to_numpy() & ~copy
    first_parts = cut(whole, spans[teaching].reset_index(names="clip"), params.spectrogram).drop_duplicates(
        "annotation"
    )
    boxes = np.bincount(first_parts["clip"], minlength=len(spans))[teaching]
    if (labelled := np.count_nonzero(boxes)) < 2:
        raise CallboxError(
            f"datasets: the {level} labels ({', '.join(training_sets(params, level))}) cover {labelled} "
            "recordings or minutes, and training and validation each need at least one"
        )
    spans.loc[teaching, "split"] = size_validation(spans[teaching], boxes, params.splits)

    trains = [
        split in params.datasets[name].train_splits
        for name, split in zip(spans["dataset"], spans["split"], strict=True)
    ]
    validates = can_validate & (spans["split"] == "val")
    spans["use"] = np.select([copy, validates, np.array(trains)], ["none", "val", "train"], "none")
    # Validation audio never trains, under whatever other name it comes again.
    sound = spans["fingerprint"].where(spans["fingerprint"] != "")
    spans.loc[~can_validate & sound.isin(sound[spans["use"] == "val"].dropna()), "use"] = "none"

    clips = make_clips(spans.drop(columns="random_key").assign(span_start_s=spans["start_s"]))
    human = cut(whole, clips, params.spectrogram)
    human["label"] = whole["label"].take(human["annotation"].to_numpy()).to_numpy()
    human["annotation_id"] = whole["id"].take(human["annotation"].to_numpy()).to_numpy()
    # Counted within its dataset, so that another dataset's arrival changes nothing here.
    human["annotation"] = whole.groupby("dataset").cumcount().to_numpy()[human["annotation"]]

    empty = clips[(clips["use"] == "train") & ~clips["clip"].isin(human["clip"])]
    random_key = random_keys(
        "empty",
        (f"{name}/{start_s}" for name, start_s in zip(empty["recording"], empty["start_s"], strict=True)),
    )
    clips.loc[empty.index[random_key >= params.splits.empty_share], "use"] = "none"
    return clips, human


def _copies(spans: pd.DataFrame, can_validate: pd.Series) -> np.ndarray:
    """Spans that could validate, and whose sound has come before. Two copies could fall into two splits."""
    labelled = spans[can_validate & (spans["fingerprint"] != "")]
    recordings = labelled[["dataset", "recording", "fingerprint"]].drop_duplicates()
    later = pd.MultiIndex.from_frame(recordings[recordings["fingerprint"].duplicated()])
    return pd.MultiIndex.from_frame(spans[later.names]).isin(later)


def _refuse_shared_holdout(spans: pd.DataFrame, holdout: str | None) -> None:
    recordings = spans.loc[
        spans["fingerprint"] != "", ["dataset", "recording", "fingerprint"]
    ].drop_duplicates()
    held = recordings["dataset"] == holdout
    shared = recordings[held].merge(recordings[~held], on="fingerprint")
    raise_problems(
        f"holdout: {holdout} shares recordings with a training set. Remove them from one of the two",
        [f"{r.recording_x} is also {r.recording_y} in datasets.{r.dataset_y}" for r in shared.itertuples()],
    )
