"""`callbox upgrade`: bring a project's files up to the installed callbox, and keep what the user added."""

import copy
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from callbox import __version__
from callbox.core.errors import CallboxError
from callbox.core.files import write_bytes
from callbox.core.paths import PARAMS, PIPELINE
from callbox.core.settings import Settings
from callbox.project.create import LINE_FILES
from callbox.project.merging import add_missing, update_list, with_comments_of
from callbox.project.params import parse_params
from callbox.project.pipeline import COMMAND, stamped_pipeline
from callbox.project.yaml_files import read_yaml

# The keys of a stage that callbox decides. Any other, such as `desc` or `frozen`, is the user's.
LISTS = ("deps", "params", "outs", "metrics")


def upgrade_project() -> list[Path]:
    """Upgrade the project in this folder, and return the files that changed.

    All of them are worked out before the first is written. dvc.yaml comes last, so that a project whose
    upgrade was interrupted is still told of it.
    """
    texts = {Path(name): _with_lines(Path(name), lines) for name, lines in LINE_FILES.items()}
    texts[PARAMS] = _edited(PARAMS, lambda values: _add_defaults(values, parse_params(values)))
    texts[PIPELINE] = _edited(PIPELINE, _update_pipeline)
    changed = {path: content for path, content in texts.items() if content is not None}
    for path, content in changed.items():
        write_bytes(content, path.resolve())
    return list(changed)


def _with_lines(path: Path, lines: str) -> bytes | None:
    """The missing lines go first, since in these files a later line overrules an earlier one."""
    content = path.read_bytes() if path.exists() else b""
    missing = [line + b"\n" for line in lines.encode().splitlines() if line not in content.splitlines()]
    return b"".join(missing) + content if missing else None


def _edited(path: Path, edit: Callable[[Any], None]) -> bytes | None:
    """None if the edit changes no value."""
    values = read_yaml(path, keep_quotes=True)
    before = copy.deepcopy(values)
    edit(values)
    return None if values == before else with_comments_of(path.read_text("utf-8"), values).encode()


def _add_defaults(values: Any, settings: Settings) -> None:
    """Add each parameter that the file lacks, with the value in effect. Datasets and rounds stay short."""
    for name, section in settings:
        if isinstance(section, Settings) and name in values:
            _add_defaults(values[name], section)
    add_missing(values, settings.model_dump())


def _update_pipeline(values: Any) -> None:
    wanted, stages = stamped_pipeline(), values.get("stages") if isinstance(values, dict) else None
    if not isinstance(stages, dict) or not any(map(_is_ours, stages.values())):
        raise CallboxError(f"{PIPELINE} was not made by `callbox init`, so there is nothing to upgrade")
    if taken := [name for name in wanted["stages"] if name in stages and not _is_ours(stages[name])]:
        raise CallboxError(f"{PIPELINE}: callbox needs the name of your stage {', '.join(taken)}. Rename it")
    written_by = str(stages.get("digests", {}).get("meta", {}).get("callbox", ""))
    if _release(written_by) > _release(__version__):
        raise CallboxError(
            f"callbox {written_by} wrote {PIPELINE}, and this is {__version__}: upgrade callbox"
        )

    for name, entry in wanted["stages"].items():
        if name in stages:
            if ("do" in entry) != ("do" in stages[name]):
                stages[name] = entry
            else:
                _update_stage(stages[name], entry)
    add_missing(stages, wanted["stages"])

    plots = values.setdefault("plots", [])
    for plot in wanted["plots"]:
        if same := [old for old in plots if isinstance(old, dict) and old.keys() == plot.keys()]:
            same[0].update({} if same[0] == plot else plot)
        else:
            plots.append(plot)


def _update_stage(present: Any, wanted: dict[str, Any]) -> None:
    for key in LISTS:
        if key in present and key not in wanted:
            del present[key]
    for key in wanted.keys() & present.keys():
        if key == "do":
            _update_stage(present[key], wanted[key])
        elif key in LISTS:
            update_list(present[key], wanted[key])
        elif key != "cmd" or wanted[key] not in str(present[key]):  # a wrapper, such as srun, stays
            present[key] = wanted[key]
    add_missing(present, wanted)


def _is_ours(entry: Any) -> bool:
    stage = entry.get("do", entry) if isinstance(entry, dict) else None
    return isinstance(stage, dict) and COMMAND in str(stage.get("cmd"))


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
