"""Train one model on the label set of its name, and choose its threshold on validation."""

from dvclive import Live

from callbox.card import Card
from callbox.detector import Detector
from callbox.errors import CallboxError
from callbox.evaluation import Evaluation
from callbox.labelset import LabelSet
from callbox.layout import CURVES, INIT, LABELS, MODELS, SPECTROGRAMS
from callbox.network.checkpoint import save_checkpoint, save_onnx, to_onnx
from callbox.params import Params
from callbox.runtime import onnx_network, onnx_session
from callbox.training.batches import Clips
from callbox.training.trainer import DetectionModel, Job, fit


class Curves(Live):
    def _init_dvc(self) -> None:
        """Files only. DVCLive's look at the repository fails before the first commit, and may post online."""


def run(params: Params, name: str) -> None:
    labels, image, settings = LabelSet.read(LABELS / name), params.spectrogram, params.train_for(name)
    train, val = (Clips(labels.used_for(use), labels.boxes, SPECTROGRAMS, image) for use in ("train", "val"))
    if not len(train.boxes):
        raise CallboxError(
            f"{name} has no box to train on: see the datasets' train_splits and the round's fraction"
        )
    is_teacher_1 = name == "calls"
    init = None if settings.init == "random" else INIT / "weights.pt"
    job = Job(
        name,
        settings,
        train,
        val,
        init,
        settings.teacher_epochs if is_teacher_1 else settings.epochs,
        is_teacher_1,
    )
    card = Card(spectrogram=image, window_s=settings.window_s, threshold=0, val_f1_iou50=0)

    with Curves(str(CURVES / name), dvcyaml=None, save_dvc_exp=False) as live:

        def log(figures: dict[str, float], network: DetectionModel) -> None:
            for key, value in figures.items():
                live.log_metric(key, value)
            if settings.keep_epochs:
                save_onnx(to_onnx(network, image), card, MODELS / name / "epochs" / f"{live.step + 1}.onnx")
            live.next_step()

        model = fit(job, log)

    exported = to_onnx(model, image)
    detector = Detector(onnx_network(onnx_session(exported.SerializeToString())), card)
    curve = Evaluation.run(detector, *labels.validation(), SPECTROGRAMS).curves()["iou50"]
    chosen = {"threshold": float(curve.threshold[curve.best]), "val_f1_iou50": float(curve.f1[curve.best])}
    card = card.model_copy(update=chosen)
    save_checkpoint(model, MODELS / name / "model.pt", card)
    save_onnx(exported, card, MODELS / name / "model.onnx")
    print(f"{name}: F1 {card.val_f1_iou50:.3f} on validation, at threshold {card.threshold}")
