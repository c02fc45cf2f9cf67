"""Reading and writing a project's YAML files, with their comments."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from callbox.core.errors import CallboxError


def read_yaml(path: Path, keep_quotes: bool = False) -> Any:
    """With its comments, so that it can be written back."""
    if not path.is_file():
        raise CallboxError(
            f"There is no {path}. Change to a project's folder, or make one with `callbox init`"
        )
    yaml = YAML()
    yaml.preserve_quotes = keep_quotes
    try:
        return yaml.load(path)
    except YAMLError as error:
        raise CallboxError(f"{path} is not valid YAML: {error}") from None


def to_yaml(values: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096  # a long command stays on its line
    yaml.indent(mapping=2, sequence=4, offset=2)
    # A user's anchors stay, and no new ones are made.
    yaml.representer.ignore_aliases = lambda value: not getattr(getattr(value, "anchor", None), "value", None)
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump(values, text)
    return text.getvalue()
