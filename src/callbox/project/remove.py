"""`callbox remove`: take a dataset out of the project."""

from callbox.core.errors import CallboxError
from callbox.core.paths import PARAMS, RECORDINGS
from callbox.project.changes import change_dataset, dataset_sections, one_at_a_time
from callbox.project.corrections import editing, remove_corrections
from callbox.project.params import parse_params
from callbox.project.yaml_files import read_yaml


def remove_dataset(name: str) -> None:
    """DVC's cache keeps its files, so that earlier commits still check out."""
    with one_at_a_time():
        values, folder = read_yaml(PARAMS), RECORDINGS / name
        datasets, *made = sections = dataset_sections(values)
        if name not in datasets:
            raise CallboxError(
                f"There is no dataset {name}. The project has: {', '.join(datasets) or 'none'}"
            )
        if (
            folder.exists()
            and not folder.with_suffix(".dvc").exists()
            and not any(name in part for part in made)
        ):
            raise CallboxError(
                f"{folder} was not made by `callbox add`, so it is not removed. Move it away first"
            )
        for section in sections:
            if name in section:
                del section[name]
        if values.get("holdout") == name:
            values["holdout"] = None
        parse_params(values)
        with editing(name):
            change_dataset(name, values, None)
            remove_corrections(name)
