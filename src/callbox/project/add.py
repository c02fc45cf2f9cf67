"""`callbox add`: copy a user's recordings and tables into the project, under DVC."""

import re
import shutil
from functools import partial
from pathlib import Path

from tqdm import tqdm

from callbox.annotations.reading import table_files
from callbox.audio.folder import find_recordings
from callbox.core.errors import CallboxError
from callbox.core.files import require_space
from callbox.core.paths import METRICS, PARAMS, RECORDINGS, reviewed_table
from callbox.datasets.ingest import dataset_parts, ingest
from callbox.datasets.tables import present_corrections
from callbox.project.changes import change_dataset, one_at_a_time
from callbox.project.corrections import editing, replace_corrections, require_current_pipeline, stored_dataset
from callbox.project.create import OUTPUTS
from callbox.project.params import parse_params
from callbox.project.yaml_files import read_yaml
from callbox.scores.doubt import checked_recordings


@one_at_a_time()
def add_dataset(
    name: str,
    settings: dict[str, object],
    audio: Path,
    annotations: Path | None,
    truth: Path | None,
    examples: Path | None,
    *,
    holdout: bool,
    replace: bool,
    reviewed: Path | None = None,
) -> None:
    """Everything is checked before anything is written, and the originals are only read."""
    values = read_yaml(PARAMS)
    before = parse_params(values)
    folder = RECORDINGS / name
    if name in {*before.simulate.sites, *before.fetch.records}:
        raise CallboxError(f"The pipeline makes {name} itself. Choose another name")
    if name not in before.datasets:
        _require_portable(name, list(before.datasets))
    if not replace and (name in before.datasets or folder.exists()):
        raise CallboxError(f"There is a dataset {name} already. Choose another name, or give --replace")
    if folder.exists() and not folder.with_suffix(".dvc").exists():
        raise CallboxError(
            f"{folder} was not made by `callbox add`, so it is not replaced. Move it away first"
        )
    if holdout and before.holdout not in {None, name}:
        raise CallboxError(
            f"holdout is {before.holdout} already, and there is only one. Change it in {PARAMS}"
        )
    if holdout and settings["level"] != "call":
        raise CallboxError("--holdout needs --level call: models are scored against call boxes")
    values["datasets"] = {**values["datasets"], name: settings}
    values["holdout"] = name if holdout else before.holdout
    dataset = parse_params(values).datasets[name]
    if reviewed:
        require_current_pipeline()
    data = ingest(dataset, audio, annotations, truth, examples, reviewed or present_corrections(name))
    print(f"{name}: " + "\n  ".join(data.notes))
    if holdout and "confidence" in data.annotations:
        checked_recordings(data.annotations)

    sources = {Path("audio", below): path for below, path in find_recordings(audio).items()}
    for part, tables in {"annotations": annotations, "truth": truth, "examples": examples}.items():
        for path in table_files(tables) if tables else []:
            sources[Path(part, path.relative_to(tables) if tables and tables.is_dir() else path.name)] = path
    for output in [*OUTPUTS, METRICS]:
        for given in filter(None, [audio, annotations, truth, examples]):
            if given.resolve().is_relative_to(output.resolve()):
                raise CallboxError(
                    f"{given} lies in {output}, which the pipeline overwrites. Move it elsewhere"
                )
    size = sum(path.stat().st_size for path in sources.values())
    print(
        f"Copying {len(sources):,} files, {size / 1e6:,.1f} MB, to {folder}. The originals stay as they are.",
        flush=True,
    )
    require_space(folder, size, f"Adding {name}")
    with editing(name):
        change_dataset(name, values, partial(_copy, sources))
        if reviewed and data.reviewed:
            replace_corrections(name, data.reviewed)


@one_at_a_time()
def add_corrections(name: str, reviewed: Path, *, replace: bool) -> None:
    """Give a dataset that is in the project a reviewed table. The original is only read."""
    dataset = stored_dataset(name)
    if not replace and present_corrections(name):
        raise CallboxError(
            f"{name} has corrections already, in {reviewed_table(name)}. Give --replace to drop them"
        )
    data = ingest(dataset, *dataset_parts(RECORDINGS / name), reviewed)
    print(f"{name}: " + "\n  ".join(data.notes))
    if data.reviewed:
        with editing(name):
            replace_corrections(name, data.reviewed)


def _copy(sources: dict[Path, Path], folder: Path) -> None:
    """Real copies, which DVC then links to its cache: it must never get hold of an original."""
    for target, source in tqdm(sources.items(), "copy", unit="file", disable=None):
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / target)


def _require_portable(name: str, taken: list[str]) -> None:
    """The name becomes a folder, also on the machines of those who share the project."""
    if re.fullmatch(r"con|prn|aux|nul|(com|lpt)[1-9]", name.lower()):
        raise CallboxError(f"Windows allows no folder called {name}. Choose another name")
    if alike := [other for other in taken if other.lower() == name.lower()]:
        raise CallboxError(f"Windows and macOS would take {name} for {alike[0]}. Choose another name")
