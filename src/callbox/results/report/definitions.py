"""What the names of this project's models mean."""

from callbox.project.params import Params
from callbox.project.roles import rule_for, scored_models, teacher_file, training_sets

METHODS = {
    "published": "under the published rule, which discards a clip if one of its bouts gets no call",
    "consensus": "under the consensus rule, which masks what is doubtful",
    "guided": "by the guided method, which masks what is doubtful",
}


def definitions(params: Params) -> dict[str, str]:
    """A sentence or two for each model, in the recipe's order."""
    start = "Trained on the call labels, plus" if training_sets(params, "call") else "Trained on"
    texts = {
        "calls": "Trained on the call labels alone, without any bouts.",
        "human": f"{start} the bout boxes as people drew them. Refining has to beat this.",
        "ceiling": f"{start} the true calls of the bouts. An upper limit, which is not ranked.",
    }
    for name, round_ in params.rounds.items():
        method, file = rule_for(params, name).method, teacher_file(params, name)
        teacher = file.name if file else "the splitter" if method == "guided" else f"`{round_.teacher}`"
        texts[name] = f"{start} the bouts as {teacher} splits them into calls, {METHODS[method]}."
        if round_.fraction < 1:
            texts[name] += f" It uses {round_.fraction:.0%} of the recordings."
    release = f"The model to share, trained on the labels of `{params.release.labels}`"
    if params.holdout:
        release += f" and on {params.holdout}. It has thus seen that site, and has no score here"
    return {name: texts[name] for name in scored_models(params)} | {"release": f"{release}."}
