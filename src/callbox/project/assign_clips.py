"""Which clips of a project train, which validate, and which are held out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from callbox.core.errors import CallboxError, raise_problems
from callbox.core.geometry import EDGES, simultaneous
from callbox.core.image import CLIP_S
from callbox.datasets.clips import cut, make_clips, recording_numbers, touched
from callbox.datasets.splits import random_keys, size_validation, split_spans
from callbox.datasets.tables import no_boxes
from callbox.project.params import Params
from callbox.project.roles import training_sets

Tables = Mapping[str, pd.DataFrame]


def plan_clips(
    params: Params, indexes: Tables, annotations: Tables, doubts: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clips of all datasets and their human boxes.

    A clip's `use` is train, val or none. The hold-out's is what `release` does with it: no other label
    set takes its clips at all. Calls that a model made, and the `doubts`, validate only if nothing else can.
    """
    spans = pd.concat(
        [split_spans(indexes[name], params.splits).assign(dataset=name) for name in sorted(params.datasets)],
        ignore_index=True,
    )
    spans["level"] = spans["dataset"].map({name: dataset.level for name, dataset in params.datasets.items()})
    _refuse_shared_holdout(spans, params.holdout)
    _refuse_contradictions(spans, annotations)
    doubts = no_boxes() if doubts is None else doubts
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
    unchecked = _unchecked(spans, whole)
    clear = first_parts[~_near(whole, doubts)[first_parts["annotation"]] & ~unchecked[first_parts["clip"]]]
    by_people = level == "call" and len(clear) > 0
    if by_people:
        spans.loc[unchecked & (spans["split"] == "val"), "split"] = "train"
        teaching = teaching & ~unchecked
        boxes = np.bincount(clear["clip"], minlength=len(spans))[teaching]
    spans.loc[teaching, "split"] = size_validation(spans[teaching], boxes, params.splits)
    if by_people and not (spans["split"].to_numpy()[clear["clip"]] == "val").any():
        spans.loc[clear["clip"].iloc[0], "split"] = "val"  # the only one that was checked

    trains = [
        split in params.datasets[name].train_splits
        for name, split in zip(spans["dataset"], spans["split"], strict=True)
    ]
    validates = can_validate & (spans["split"] == "val")
    spans["use"] = np.select([copy, validates, np.array(trains)], ["none", "val", "train"], "none")
    # Validation audio never trains, under whatever other name it comes again.
    sound = spans["fingerprint"].where(spans["fingerprint"] != "")
    spans.loc[~can_validate & sound.isin(sound[spans["use"] == "val"].dropna()), "use"] = "none"
    # Nor do the same boxes train as calls and again as bouts.
    has_calls = sound.isin(sound[spans["level"] == "call"].dropna())
    spans.loc[(spans["level"] == "bout") & has_calls, "use"] = "none"

    clips = make_clips(spans.drop(columns="random_key").assign(span_start_s=spans["start_s"]))
    human = cut(whole, clips, params.spectrogram)
    human["label"] = whole["label"].take(human["annotation"].to_numpy()).to_numpy()
    human["annotation_id"] = whole["id"].take(human["annotation"].to_numpy()).to_numpy()
    if "confidence" in whole:
        human["confidence"] = whole["confidence"].to_numpy()[human["annotation"]]
    if by_people and len(doubts):
        _validate_around(clips, touched(clips, doubts))
    # Counted within its dataset, so that another dataset's arrival changes nothing here.
    human["annotation"] = whole.groupby("dataset").cumcount().to_numpy()[human["annotation"]]

    empty = clips[(clips["use"] == "train") & ~clips["clip"].isin(human["clip"])]
    random_key = random_keys(
        "empty",
        (f"{name}/{start_s}" for name, start_s in zip(empty["recording"], empty["start_s"], strict=True)),
    )
    clips.loc[empty.index[random_key >= params.splits.empty_share], "use"] = "none"
    return clips, human


def _unchecked(spans: pd.DataFrame, whole: pd.DataFrame) -> np.ndarray:
    """The spans that hold a model's calls, and the silent ones of the same datasets."""
    if "confidence" not in whole:
        return np.zeros(len(spans), bool)
    is_models = whole["confidence"].notna()
    in_such_set = spans["dataset"].isin(whole.loc[is_models, "dataset"]).to_numpy()
    return touched(spans, whole[is_models]) | (in_such_set & ~touched(spans, whole))


def _near(boxes: pd.DataFrame, doubts: pd.DataFrame) -> np.ndarray:
    """Whether each box may share a clip with a doubtful one."""
    recording, reach = recording_numbers(boxes, doubts), np.array([-CLIP_S, CLIP_S])
    times, others = (table[EDGES[:2]].to_numpy(float) for table in (boxes, doubts))
    near, _ = simultaneous(times, others + reach, recording[: len(boxes)], recording[len(boxes) :])
    return np.bincount(near, minlength=len(boxes)) > 0


def _validate_around(clips: pd.DataFrame, in_doubt: np.ndarray) -> None:
    """Take clips out of validation. What lies between them become spans of their own."""
    out = in_doubt & (clips["use"] == "val")
    clips.loc[out, "use"] = "none"
    val = clips.assign(stretch=out.cumsum())[clips["use"] == "val"]
    stretches = val.groupby(["dataset", "recording", "span_start_s", "stretch"])
    clips.loc[val.index, "span_start_s"] = stretches["start_s"].transform("min")


def _refuse_contradictions(spans: pd.DataFrame, annotations: Tables) -> None:
    """What one dataset marks in a recording, another would teach as background or as one long call."""
    recordings = spans.loc[
        spans["fingerprint"] != "", ["dataset", "recording", "fingerprint"]
    ].drop_duplicates()
    shared = recordings[recordings.groupby("fingerprint")["dataset"].transform("nunique") > 1]
    labels = {
        (name, str(recording)): frozenset(map(tuple, boxes[EDGES].fillna(-1).round(3).to_numpy().tolist()))
        for name, table in annotations.items()
        for recording, boxes in table[table["recording"].isin(shared["recording"])].groupby("recording")
    }
    firsts = shared.merge(shared.drop_duplicates("fingerprint"), on="fingerprint")
    raise_problems(
        "datasets: a recording has two sets of labels that contradict each other. Keep it in one dataset. "
        "Calls that were corrected in a dataset's bouts go in with `callbox add NAME --reviewed PATH`",
        [
            f"{r.recording_x} in datasets.{r.dataset_x} is also {r.recording_y} in datasets.{r.dataset_y}"
            for r in firsts.itertuples()
            if labels.get((str(r.dataset_x), str(r.recording_x)))
            != labels.get((str(r.dataset_y), str(r.recording_y)))
        ],
    )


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
