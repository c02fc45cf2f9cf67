"""A project's label set, as something to export or convert."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations.reading import filter_values
from callbox.annotations.review import states, without_states
from callbox.annotations.types import DOUBTFUL, REJECTED, REVIEW
from callbox.commands.export.images import MODEL_VALIDATES
from callbox.commands.export.sounds import Heard
from callbox.core.errors import CallboxError, needs_extra
from callbox.core.image import Image
from callbox.core.paths import PARAMS, RECORDINGS
from callbox.datasets.clips import cut
from callbox.datasets.labelset import LabelSet, by_clip
from callbox.datasets.store import Store
from callbox.labels.whole import project_of, whole_boxes


class LabelSetSource:
    """A label set. Its table needs only its own files; images and sounds need its project."""

    def __init__(self, folder: Path, without: Collection[str], where: Mapping[str, Sequence[str]] | None):
        self.folder, self.without, self.notes = folder, without, list[str]()
        self.every, self.where = whole_boxes(folder), where or {}
        for key, values in self.where.items():
            if (column := key.removesuffix("!")) not in ("dataset", "recording", "label", REVIEW):
                raise CallboxError(f"--where {key}=: a label set has dataset, recording, label and {REVIEW}")
            if not (matches := self.every[column].isin(filter_values(values))).any():
                raise CallboxError(f"--where {key}={','.join(filter_values(values))} matches no row")
            self.every = self.every[~matches if key.endswith("!") else matches]
        self.boxes = without_states(self.every, without, self.notes)

    def table(self) -> pd.DataFrame:
        """Where datasets share a recording's name, all are named by their path below data/recordings."""
        boxes = self.boxes
        if boxes.drop_duplicates(["dataset", "recording"])["recording"].is_unique:
            return boxes
        return boxes.assign(recording=boxes["dataset"] + "/audio/" + boxes["recording"])

    def paths(self) -> dict[str, Path]:
        """The files of the recordings that `table` names."""
        pairs = self.boxes[["dataset", "recording"]].assign(name=self.table()["recording"]).drop_duplicates()
        folder = project_of(self.folder) / RECORDINGS
        return {name: folder / dataset / "audio" / file for dataset, file, name in pairs.to_numpy()}

    @needs_extra("Exporting a label set")
    def _store(self) -> Store:
        from callbox.project.params import parse_params
        from callbox.project.yaml_files import read_yaml

        root = project_of(self.folder)
        params = parse_params(read_yaml(root / PARAMS))
        return Store(params.datasets, params.spectrogram, root)

    @property
    def image(self) -> Image:
        return self._store().image

    def calls(self) -> Heard:
        store, recordings = self._store(), []
        for dataset, own in self.boxes.groupby("dataset"):
            recordings += store.open_recordings(str(dataset), sorted(set(own["recording"])))
        return self.table(), self.boxes.groupby(["dataset", "recording"]).ngroup().to_numpy(), recordings

    def labels(self) -> LabelSet:
        """The clips and boxes that its model learns from and is validated on."""
        if self.where:
            raise CallboxError(
                "A label set's images are exported whole, so --where goes only with --to clips"
            )
        labels = LabelSet.read(self.folder)
        if not labels.validates_on_calls:
            self.notes.append(MODEL_VALIDATES)
        asked = self.boxes[states(self.boxes).isin([DOUBTFUL, REJECTED])]
        more = cut(asked, labels.clips, self.image)
        more["label"] = asked["label"].to_numpy()[more["annotation"]]
        return LabelSet(labels.clips, by_clip(labels.boxes, more), labels.masks)

    def frames(self, clips: pd.DataFrame) -> Iterator[np.ndarray]:
        store = self._store()
        return store.frames(clips, store.image).part(0, len(clips)).read(1)
