"""What is written after each epoch: DVCLive's curves and, by choice, the weights."""

from dataclasses import dataclass
from pathlib import Path

from dvclive import Live
from ultralytics.nn.tasks import DetectionModel

from callbox.models.metadata import Metadata
from callbox.models.network.checkpoint import save_onnx, to_onnx
from callbox.training.trainer import History


class Files(Live):
    def _init_dvc(self) -> None:
        """Files only. DVCLive's look at the repository fails before the first commit, and may post online."""


@dataclass
class Curves:
    folder: Path
    metadata: Metadata
    epochs: Path | None
    """Where each epoch's weights go."""
    live: Files | None = None

    def __call__(self, history: History, network: DetectionModel) -> None:
        self.write(history)
        if self.epochs:
            save_onnx(
                to_onnx(network, self.metadata.spectrogram),
                self.metadata,
                self.epochs / f"{len(history)}.onnx",
            )

    def write(self, history: History) -> None:
        """The first call starts the curves anew, so that they are whole after an interruption too."""
        self.live = self.live or Files(str(self.folder), dvcyaml=None, save_dvc_exp=False)
        for figures in history[self.live.step :]:
            for key, value in figures.items():
                self.live.log_metric(key, value)
            self.live.next_step()
