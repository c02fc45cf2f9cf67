"""Train one model on the label set of its name."""

from callbox.models.schedule import Train
from callbox.project.params import Params
from callbox.training.models import train_model


def run(params: Params, name: str) -> None:
    settings = params.train
    if name in params.rounds:  # a round may override some of the `train` section
        overrides = params.rounds[name].model_dump(include=set(Train.model_fields), exclude_none=True)
        settings = settings.model_copy(update=overrides)
    metadata = train_model(name, settings, params.spectrogram)
    print(f"{name}: F1 {metadata.val_f1_iou50:.3f} on validation, at threshold {metadata.threshold}")
