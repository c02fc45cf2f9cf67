"""The weights that every model starts from."""

from pathlib import Path

from callbox.core.errors import CallboxError
from callbox.core.paths import INIT
from callbox.project.params import Params


def run(params: Params) -> None:
    INIT.mkdir(parents=True, exist_ok=True)
    source = params.train.init
    if source == "random":
        (INIT / "random").write_text("Every model starts from random weights, drawn from train.seed.\n")
        return

    from callbox.models.network.checkpoint import save_checkpoint
    from callbox.models.network.transfer import coco_weights, transfer
    from callbox.training.pretraining import pretrain
    from callbox.training.resuming import resume_folder

    network, image = params.train.network, params.spectrogram
    if source == "simulated":
        with resume_folder("init", params.pretrain, network, image) as folder:
            save_checkpoint(pretrain(params.pretrain, network, image, folder), INIT / "weights.pt")
        return
    try:
        model = transfer(coco_weights() if source == "coco" else Path(source), network, image)
    except CallboxError as error:
        raise CallboxError(f"train.init: {error}") from None
    save_checkpoint(model, INIT / "weights.pt")
