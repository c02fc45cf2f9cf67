"""Fine-tune the splitter on the call labels, if there are any and a round uses it."""

from callbox.core.files import write_bytes
from callbox.core.paths import LABELS, SPLITTER
from callbox.datasets.store import Store
from callbox.project.params import Params
from callbox.project.roles import rule_for, teacher_file, training_sets


def run(params: Params) -> None:
    used = any(
        rule_for(params, name).method == "guided" and not teacher_file(params, name) for name in params.rounds
    )
    if not (used and training_sets(params, "call")):
        write_bytes(b"Fine-tuning takes call labels and a guided round.\n", SPLITTER / "none")
        return

    from callbox.training.fine_tuning import fine_tune

    calls = fine_tune(params.splitter, LABELS / "calls", Store(params.datasets, params.spectrogram), SPLITTER)
    if not calls:
        write_bytes(b"Fine-tuning takes calls that people drew or accepted.\n", SPLITTER / "none")
    print(f"splitter: fine-tuned on {calls:,} calls")
