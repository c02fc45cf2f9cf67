"""Which model is best, and how certain that is."""

from dataclasses import dataclass

import pandas as pd

from callbox.project.params import Params
from callbox.results.analysis.intervals import MIN_RECORDINGS, MIN_SEEDS
from callbox.results.analysis.ranking import best_first
from callbox.results.report.wording import counted, listed, named, signed

ONE_SEED = (
    "Each model was trained once. The intervals show what other recordings of this site would change, and "
    "not what another training run would, which may change the order. To settle it, run "
    f"{MIN_SEEDS} values of `train.seed` and give them to `callbox compare`."
)
ADD_HOLDOUT = "Add a call-labelled site with `callbox add --holdout` to score the models."


@dataclass(frozen=True)
class Verdict:
    headline: str
    sentences: list[str]
    caveat: str
    """What this run cannot show."""


def on_unseen_site(site: str, standings: pd.DataFrame) -> Verdict:
    """The verdict from `ranking.standings` on the hold-out `site`."""
    best, *others = best_first(standings["f1"])
    top = standings.loc[best].to_dict()
    size = f"{counted(int(top['recordings']), 'recording')}, {counted(int(top['calls']), 'call')}"
    has_interval = pd.notna(top["f1_low"])
    interval = f" (95% interval {top['f1_low']:.3f} to {top['f1_high']:.3f})" if has_interval else ""
    score = f"On the unseen site, {site} ({size}), `{best}` reaches an F1 of {top['f1']:.3f}{interval}."
    caveat = ONE_SEED if has_interval else f"An interval takes {MIN_RECORDINGS} recordings on that site."
    if not top["found"]:
        return Verdict("No model finds a call on the unseen site.", [score], caveat)
    if not others:
        return Verdict(f"`{best}` is the only model to choose from.", [score], caveat)

    second = standings.loc[others[0]].to_dict()
    if not second["behind"]:
        return Verdict(f"{named([best, others[0]])} score the same.", [score], caveat)
    lead = f"Its lead over `{others[0]}` ({second['f1']:.3f}) is {second['behind']:.3f}"
    if not has_interval:
        headline = f"`{best}` scores highest, but on too few recordings to tell whether it is best."
        return Verdict(headline, [score, f"{lead}."], caveat)
    lead += f", with a 95% interval of {signed(second['behind_low'])} to {signed(second['behind_high'])}."
    beaten = [name for name in others if standings["behind_low"][name] > 0]
    if not (close := [name for name in others if name not in beaten]):
        headline = f"`{best}` is the best model of this run, by more than the choice of recordings explains."
        return Verdict(headline, [score, lead], caveat)
    sentences = [score, lead, f"Other recordings could put {named(close, 'or')} first."]
    if beaten:
        sentences.append(f"The lead over {named(beaten)} is clear.")
    headline = f"`{best}` scores highest, but its lead over {named(close)} may be chance."
    return Verdict(headline, sentences, caveat)


def without_holdout(params: Params, steps: pd.DataFrame) -> Verdict:
    """The verdict from validation, where there is one. `steps` is steps.csv."""
    steps, last = steps.set_index("model"), list(params.rounds)[-1]
    f1 = steps["val_f1_iou50"].dropna()
    if last not in f1:
        return Verdict(
            "Nobody has labelled single calls here, so no F1 can be given.",
            [f"`{last}` takes its threshold, {steps['threshold'][last]:.2f}, from its own refined labels."],
            ADD_HOLDOUT,
        )
    best, *others = best_first(f1)
    against = listed([f"{f1[name]:.3f} for `{name}`" for name in others])
    return Verdict(
        "No site is held out, so this run cannot tell which model is best in a new place.",
        [f"On validation, `{best}` reaches an F1 of {f1[best]:.3f}{against and f', against {against}'}."],
        "Validation scores flatter: they come from the sites that train, at the threshold that suits them "
        f"best, and from one training run. {ADD_HOLDOUT}",
    )
