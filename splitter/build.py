"""Train the splitter that callbox ships, from random weights and on simulated scenes alone."""

from pathlib import Path

from ruamel.yaml import YAML

from callbox.models.network.splitter import save_splitter
from callbox.models.schedule import SplitterSchedule
from callbox.training.resuming import resume_folder
from callbox.training.splitter import train_splitter

if __name__ == "__main__":
    settings = SplitterSchedule.model_validate(YAML().load(Path("params.yaml")))
    with resume_folder("splitter", settings) as folder:
        save_splitter(train_splitter(settings, folder), Path("../src/callbox/models/weights/splitter"))
