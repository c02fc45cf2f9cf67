"""Train one model on the label set of its name."""

from callbox.core.files import write_bytes
from callbox.core.paths import CURVES, MODELS
from callbox.models.schedule import Train
from callbox.project.params import Params
from callbox.project.roles import training_sets


def run(params: Params, name: str) -> None:
    if name == "calls" and not training_sets(params, "call"):
        for folder in (MODELS, CURVES):  # DVC wants every stage's outputs
            write_bytes(b"The project has no call labels.\n", folder / name / "none")
        return
    from callbox.training.models import train_model

    settings = params.train
    if name in params.rounds:  # a round may override some of the `train` section
        overrides = params.rounds[name].model_dump(include=set(Train.model_fields), exclude_none=True)
        settings = settings.model_copy(update=overrides)
    metadata = train_model(name, settings, params.spectrogram)
    if metadata.val_f1_iou50 is None:
        print(
            f"{name}: threshold {metadata.threshold}, from its own labels. An F1 takes calls that people drew"
        )
    else:
        print(f"{name}: F1 {metadata.val_f1_iou50:.3f} on validation, at threshold {metadata.threshold}")
