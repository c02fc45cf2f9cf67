"""Train one model on the label set of its name, and choose its threshold on validation."""

from dvclive import Live

from callbox.card import Card
from callbox.detector import Detector
from callbox.errors import CallboxError
from callbox.evaluation import Evaluation
from callbox.labelset import LabelSet
from callbox.layout import CURVES, INIT, LABELS, MODELS, SPECTROGRAMS
from callbox.network.checkpoint import save_model, to_onnx
from callbox.params import Params
from callbox.runtime import onnx_network, onnx_session
from callbox.training.batches import Clips
from callbox.training.trainer import Job, fit


class Curves(Live):
    def _init_dvc(self) -> None:
        """Only files: DVCLive's look at the repository fails before the first commit, and may post to a server."""


def run(params: Params, name: str) -> None:
    labels, image, settings = LabelSet.read(LABELS / name), params.spectrogram, params.train
    train, val = (Clips(labels.used_for(use), labels.boxes, SPECTROGRAMS, image) for use in ("train", "val"))
    if not len(train.boxes):
        raise CallboxError(
            f"{name} has no box to train on: see the datasets' train_splits and the round's fraction"
        )
    own_epochs = params.rounds[name].epochs if name in params.rounds else None
    epochs = settings.teacher_epochs if name == "calls" else own_epochs or settings.epochs
    init = None if settings.init == "random" else INIT / "weights.pt"

    with Curves(str(CURVES / name), dvcyaml=None, save_dvc_exp=False) as live:

        def log(figures: dict[str, float]) -> None:
            for key, value in figures.items():
                live.log_metric(key, value)
            live.next_step()

        model = fit(Job(name, settings, train, val, init, epochs, stop_early=name == "calls"), log)

    exported = to_onnx(model, image)
    card = Card(spectrogram=image, window_s=settings.window_s, threshold=0, val_f1_iou50=0)
    detector = Detector(onnx_network(onnx_session(exported.SerializeToString())), card)
    curve = Evaluation.run(detector, *labels.validation(), SPECTROGRAMS).curves()["iou50"]
    chosen = {"threshold": float(curve.threshold[curve.best]), "val_f1_iou50": float(curve.f1[curve.best])}
    save_model(model, exported, card.model_copy(update=chosen), MODELS / name)
    print(f"{name}: F1 {chosen['val_f1_iou50']:.3f} on validation, at threshold {chosen['threshold']}")
