"""`callbox review NAME`: a dataset of the project in this folder, and its corrections under DVC."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from callbox.annotations.locating import read_located
from callbox.annotations.review import confidences, states, vouched_for
from callbox.annotations.types import ACCEPTED, DOUBTFUL, REVIEW
from callbox.annotations.writing import format_annotations
from callbox.audio.folder import find_recordings
from callbox.audio.recording import open_recordings
from callbox.commands.refinement import refine
from callbox.core.files import write_bytes
from callbox.core.paths import MODELS, PARAMS, RECORDINGS, SPLITTER, reviewed_table
from callbox.datasets.ingest import dataset_parts
from callbox.datasets.settings import Dataset
from callbox.datasets.tables import present_corrections
from callbox.project.changes import one_at_a_time
from callbox.project.corrections import editing, make_editable, store_corrections, stored_dataset
from callbox.project.params import parse_params
from callbox.project.roles import rule_for, teacher_file
from callbox.project.yaml_files import read_yaml


@dataclass(frozen=True)
class DatasetReview:
    """What the review page needs of a dataset."""

    table: Path
    """All its calls, to be edited in place. The pipeline reads this file as it is on disk."""
    audio: Path
    bouts: Path | None
    examples: Path | None
    model: Path | None
    """The project's fine-tuned splitter, if it has one."""
    settings: Dataset
    scratch: Path
    """A folder that Git and DVC ignore."""


@contextmanager
def reviewing(name: str) -> Iterator[DatasetReview]:
    """Open a dataset for review. However the block is left, its table is then stored under DVC."""
    settings, table, tuned = stored_dataset(name), reviewed_table(name), SPLITTER / "model.onnx"
    audio, annotations, _, examples = dataset_parts(RECORDINGS / name)
    bouts = annotations if settings.level == "bout" else None
    with editing(name) as scratch:
        dataset = DatasetReview(
            table, audio, bouts, examples, tuned if tuned.exists() else None, settings, scratch
        )
        with one_at_a_time():
            make_editable(name)
        if not present_corrections(name):
            boxes = _refined(name, dataset, bouts) if bouts else _as_labelled(RECORDINGS / name, settings)
            write_bytes(format_annotations(boxes, "csv").encode(), table)
        try:
            yield dataset
        finally:
            with one_at_a_time():
                store_corrections(name)
            print(f"The corrections are in {table}, under DVC. Run `dvc repro` to use them.", file=sys.stderr)


def _refined(name: str, dataset: DatasetReview, bouts: Path) -> pd.DataFrame:
    """As the last round finds the calls. Until its teacher is trained, the splitter stands in."""
    print(f"Splitting the bouts of {name} for their first review.", file=sys.stderr)
    params, settings = parse_params(read_yaml(PARAMS)), dataset.settings
    last = list(params.rounds)[-1]
    rule, own = rule_for(params, last), teacher_file(params, last)
    teacher = own or MODELS / params.rounds[last].teacher / "model.onnx"
    is_guided = rule.method == "guided" or not teacher.exists()
    return refine(
        bouts,
        dataset.audio,
        (own or dataset.model) if is_guided else teacher,
        examples=dataset.examples if is_guided else None,
        call_length_s=settings.call_length_s if is_guided else None,
        method="guided" if is_guided else None,
        rule=rule,
        channel=settings.channel,
        columns=settings.columns,
        where=settings.where,
    ).boxes


def _as_labelled(folder: Path, settings: Dataset) -> pd.DataFrame:
    """Call labels, each naming itself, so that an edit replaces the box that it was made to."""
    opened = open_recordings(find_recordings(folder / "audio"))
    read = read_located(
        folder / "annotations",
        {name: recording.duration_s for name, recording in opened.items()},
        columns=settings.columns,
        where=settings.where,
        sounds=opened,
        cut=[name for name, recording in opened.items() if recording.cut],
        without=(),
    )
    boxes, state = read.boxes, states(read.boxes).mask(vouched_for(read), ACCEPTED)
    # Without a confidence, an unmarked box would pass for one that a person has drawn since.
    confidence = confidences(boxes).fillna(1.0).mask(state == DOUBTFUL, confidences(boxes))
    return boxes.assign(confidence=confidence, annotation_id=boxes["id"], **{REVIEW: state})
