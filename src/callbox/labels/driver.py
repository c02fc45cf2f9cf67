"""Running a method: on whole annotations for `callbox refine`, and on a project's clips for its stage."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from callbox.core.geometry import EDGES, at_least
from callbox.datasets.clips import WHOLE, cut, outlines, recording_numbers
from callbox.datasets.labelset import LabelSet
from callbox.datasets.store import Store
from callbox.labels.borrowing import with_borrowed_examples
from callbox.labels.calls import Bouts, Calls, Guide
from callbox.labels.fused_clips import published_calls
from callbox.labels.guide import make_guide
from callbox.labels.guided import describe_lengths, guided_calls
from callbox.labels.published import apply_rule
from callbox.labels.rule import Rule
from callbox.labels.teacher_views import consensus_calls
from callbox.labels.teachers import Teacher

METHODS: dict[str, Callable[[Bouts, Any, Rule], Calls]] = {
    "guided": guided_calls,
    "consensus": consensus_calls,
    "published": published_calls,
}

# The label set, and the human boxes with their outcomes.
Relabelled = tuple[LabelSet, pd.DataFrame]


def find_calls(bouts: Bouts, teacher: Teacher, rule: Rule) -> Calls:
    """The calls in whole annotations, by the rule's method."""
    return METHODS[rule.method](bouts, teacher, rule)


def relabel(
    bouts: LabelSet,
    rule: Rule,
    teacher: Callable[[], Teacher],
    proposals: Callable[[], pd.DataFrame],
    store: Store,
    call_labels: Callable[[], pd.DataFrame] | None = None,
) -> Relabelled:
    """Put call boxes in place of the human boxes of bout-labelled clips.

    Args:
        bouts: The clips and their human boxes.
        rule: The method and its thresholds.
        teacher: Opens the teacher. Only a method that masks calls it.
        proposals: Reads the teacher's boxes in these clips. Only the published rule calls it.
        store: The project's spectrograms, recordings and examples.
        call_labels: Gives the call labels' `training_calls`. Only the guided method calls it, for examples.
    """
    if rule.masks:
        return _by_annotation(bouts, teacher(), store, rule, call_labels)
    return _by_clip(bouts, proposals(), rule)


def _by_clip(bouts: LabelSet, proposals: pd.DataFrame, rule: Rule) -> Relabelled:
    proposals = proposals[at_least(proposals["confidence"].to_numpy(), rule.conf)]  # most are weaker
    result = apply_rule(bouts.boxes, proposals, rule)
    source = bouts.boxes.drop(columns=result.boxes.columns, errors="ignore").take(result.replaces)
    boxes = result.boxes.join(source.reset_index(drop=True)).sort_values("clip", kind="stable")
    return LabelSet(bouts.clips, boxes), result.outcomes


def _by_annotation(
    bouts: LabelSet,
    teacher: Teacher,
    store: Store,
    rule: Rule,
    call_labels: Callable[[], pd.DataFrame] | None,
) -> Relabelled:
    """Decided on whole annotations and only then cut into clips, so that overlapping clips agree."""
    clips = bouts.clips.assign(number=recording_numbers(bouts.clips))
    recordings = outlines(clips, ["number", "dataset", "recording"])
    parts_of = bouts.boxes.join(clips["number"], on="clip").groupby(["number", "annotation"], as_index=False)
    annotations = parts_of.agg(WHOLE | dict.fromkeys(["annotation_s", "label", "annotation_id"], "first"))
    annotations = annotations.join(recordings[["dataset", "recording"]], on="number")

    found, outcome = [], np.full(len(annotations), "", object)
    # One dataset at a time, since a label may mean another kind of call in the next.
    for dataset, own in annotations.groupby("dataset") if len(annotations) else [("", annotations)]:
        calls, outcome[own.index] = _in_dataset(
            str(dataset), own, recordings, teacher, store, rule, call_labels
        )
        source = own.drop(columns=EDGES).take(calls["annotation"].to_numpy()).reset_index(drop=True)
        found.append(calls.drop(columns="annotation").join(source))
    whole = pd.concat(found, ignore_index=True).sort_values("number", kind="stable", ignore_index=True)

    parts = cut(whole, bouts.clips, store.image)
    carried = ["confidence", "annotation", "annotation_s", "label", "annotation_id", "doubtful"]
    parts = parts[["clip", *EDGES]].join(
        whole[carried].take(parts["annotation"].to_numpy()).set_index(parts.index)
    )
    doubtful = parts.pop("doubtful")
    labels = LabelSet(bouts.clips, parts[~doubtful], parts.loc[doubtful, ["clip", *EDGES, "annotation"]])
    return labels, bouts.boxes.assign(outcome=pd.array(outcome[parts_of.ngroup().to_numpy()], dtype="str"))


def _in_dataset(
    name: str,
    annotations: pd.DataFrame,
    recordings: pd.DataFrame,
    teacher: Teacher,
    store: Store,
    rule: Rule,
    call_labels: Callable[[], pd.DataFrame] | None,
) -> tuple[pd.DataFrame, np.ndarray]:
    """The boxes in one dataset's annotations, with the examples that lie in them, and the outcomes."""
    used, number = np.unique(annotations["number"], return_inverse=True)
    recordings = recordings.take(used).reset_index(drop=True)

    @cache
    def guide() -> Guide:
        examples = store.examples(name)
        names = pd.Index([*recordings["recording"], *examples["recording"]]).unique()
        examples["number"] = names.get_indexer(pd.Index(examples["recording"]))
        audio = store.open_recordings(name, names.tolist())
        own = make_guide(annotations.assign(number=number), examples, audio, store.call_length_s(name))
        return with_borrowed_examples(own, call_labels(), store) if call_labels else own

    source = partial(store.frames, image=teacher.image)
    calls = find_calls(
        Bouts(annotations[EDGES].to_numpy(float), number, recordings, source, guide), teacher, rule
    )
    if calls.lengths is None:
        return calls.boxes, calls.outcome
    print(f"{name}: " + "\n  ".join(describe_lengths(calls.lengths)))
    held = guide().holders >= 0
    examples = pd.DataFrame(guide().examples.edges[held], columns=EDGES)
    examples = examples.assign(confidence=1.0, annotation=guide().holders[held], doubtful=False)
    return pd.concat([calls.boxes, examples], ignore_index=True), calls.outcome
