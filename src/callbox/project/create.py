"""`callbox init`: a DVC project that uses the installed package."""

import shutil
from pathlib import Path

from callbox.core import paths
from callbox.core.errors import CallboxError
from callbox.project.pipeline import dvc_yaml
from callbox.project.presets import params_yaml
from callbox.project.repository import run_command, run_dvc

OUTPUTS = [paths.DOWNLOADS, paths.TABLES, paths.TRUTH, paths.SPECTROGRAMS, paths.CLIPS]
OUTPUTS += [paths.DIGESTS, paths.PROPOSALS, paths.LABELS, paths.SCORES, paths.MODELS]
# Whole folders, or DVC would write a .gitignore inside each, which stages then depend on.
GITIGNORE = (
    "".join(f"/{path.as_posix()}/\n" for path in OUTPUTS) + f"/{paths.REPORT}\n/dvc_plots/\n.venv/\n.env\n"
)
DVCIGNORE = "__pycache__/\n.DS_Store\n._*\nThumbs.db\n.*.partial\n"
# DVC hashes bytes: a checkout with other line endings would rerun stages.
GITATTRIBUTES = "* -text\n"
LINE_FILES = {".gitignore": GITIGNORE, ".dvcignore": DVCIGNORE, ".gitattributes": GITATTRIBUTES}

# Hard links come first, or DVC would keep a second copy of all audio.
DVC_CONFIG = """\
[core]
    analytics = false
    check_update = false
    autostage = true
[cache]
    type = "hardlink,copy"
"""


def create_project(folder: Path, preset: str) -> None:
    files = {
        "params.yaml": params_yaml(preset),
        "dvc.yaml": dvc_yaml(from_source=False),
        **LINE_FILES,
    }
    # data/ too: DVC deletes what lies where a stage's output belongs.
    taken = [
        name for name in [*files, "dvc.lock", ".dvc", "data", "models", "metrics"] if (folder / name).exists()
    ]
    if taken:
        raise CallboxError(
            f"{folder} already holds {', '.join(taken)}, and init overwrites nothing. Choose a new folder"
        )
    if not shutil.which("git"):
        raise CallboxError("A project is a Git repository, and git is not installed")
    folder.mkdir(parents=True, exist_ok=True)
    run_command(["git", "init", "--quiet"], folder)
    run_dvc(["init", "--quiet"], folder)
    for name, text in {**files, ".dvc/config": DVC_CONFIG}.items():
        (folder / name).write_text(text, "utf-8", newline="\n")
    run_command(["git", "add", "--", *files, ".dvc/config"], folder)
