"""From a label set to a finished model, with its threshold, as model.pt and model.onnx."""

import shutil

from callbox.core.errors import CallboxError
from callbox.core.image import Image
from callbox.core.paths import CURVES, INIT, LABELS, MODELS, SPECTROGRAMS
from callbox.datasets.labelset import LabelSet
from callbox.inference.detector import Detector
from callbox.models.loading import onnx_network, onnx_session
from callbox.models.metadata import Metadata
from callbox.models.network.checkpoint import blend, load_checkpoint, save_checkpoint, save_onnx, to_onnx
from callbox.models.schedule import Train
from callbox.scores.evaluation import choose_threshold
from callbox.training.batches import Clips
from callbox.training.curves import Curves
from callbox.training.resuming import is_finished, resume_folder
from callbox.training.trainer import Job, fit

# In training clips. Fewer pull teacher 1 so far towards their own recordings that it forgets its pretraining.
FEW_BOXES = 1000


def train_model(name: str, settings: Train, image: Image) -> Metadata:
    """Train on the project's label set of this name, and write the model and its curves.

    `calls`, the first teacher, stops early and keeps its best epoch. All others keep their last.
    """
    labels = LabelSet.read(LABELS / name)
    train = Clips(labels.used_for("train"), labels.boxes, SPECTROGRAMS, image, labels.masks)
    val = (
        Clips(labels.used_for("val"), labels.boxes, SPECTROGRAMS, image)
        if labels.validates_on_calls
        else None
    )
    if not len(train.boxes):
        raise CallboxError(
            f"{name} has no box to train on: see the datasets' train_splits and the round's fraction"
        )
    is_teacher_1 = name == "calls"
    epochs = settings.teacher_epochs if is_teacher_1 else settings.epochs
    init = None if settings.init == "random" else INIT / "weights.pt"
    metadata = Metadata(spectrogram=image, window_s=settings.window_s, threshold=0, val_f1_iou50=0)

    # The table of clips holds each recording's fingerprint, and so stands for the spectrograms.
    with resume_folder(name, settings, image, init, *sorted((LABELS / name).glob("*.parquet"))) as folder:
        curves = Curves(CURVES / name, metadata, folder / "epochs" if settings.keep_epochs else None)
        was_finished = is_finished(folder)
        model, history = fit(Job(name, settings, train, val, init, epochs, folder, is_teacher_1, curves))
        if was_finished:  # no epoch has run to write the curves, which DVC has deleted
            curves.write(history)
        if curves.epochs:
            shutil.copytree(curves.epochs, MODELS / name / "epochs", dirs_exist_ok=True)

        if init and settings.init == "simulated" and is_teacher_1 and len(train.boxes) < FEW_BOXES:
            blend(model, load_checkpoint(init)[0], settings.blend)
        exported = to_onnx(model, image)
        detector = Detector(onnx_network(onnx_session(exported.SerializeToString())), metadata)
        metadata = choose_threshold(detector, labels, SPECTROGRAMS)
        save_checkpoint(model, MODELS / name / "model.pt", metadata)
        save_onnx(exported, metadata, MODELS / name / "model.onnx")
    return metadata
