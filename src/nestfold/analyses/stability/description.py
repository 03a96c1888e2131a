"""The stability of choices and features, as users hold and read it."""

from dataclasses import dataclass

import pandas as pd

from nestfold.analyses.importance.analysis import importance_words
from nestfold.drawing.prose import WIDE, prose
from nestfold.results import Info
from nestfold.wording import count_range, counted, number

_SHOWN = 5
_NEARLY_ALL = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """What won and what was selected across the outer splits. It describes, and tests nothing.

    Attributes
    ----------
    families, winners : DataFrame
        A row per family, or per candidate that won: `wins`, `share`, and the median `margin` of
        those wins over the best other family, or the best other candidate. `families` also has
        the `nogueira` index of each family's own refits.
    settings : DataFrame
        A row per family, parameter and value, with its `wins`.
    margins : DataFrame
        A row per outer split. A margin is a lead in inner score, in the metric's units. It is
        negative where the rule passed over the best score.
    features, features_by_family : DataFrame
        A row per column of X that was ever selected: in how many refits it was `selected`, their
        `share` of the traced refits, and how often its sign was `positive` or `negative`.
    refits : DataFrame
        A row per outer split: `n_selected`, or the reason why it is `untraced`.
    nogueira : float
        1 for identical sets of features, and about 0 for chance. NaN where it is undefined.
    importance : DataFrame or None
        Held-out permutation importance, if the extra "importance" was asked for.
    """

    families: pd.DataFrame
    winners: pd.DataFrame
    settings: pd.DataFrame
    margins: pd.DataFrame
    features: pd.DataFrame
    features_by_family: pd.DataFrame
    refits: pd.DataFrame
    nogueira: float
    importance: pd.DataFrame | None
    info: Info

    def __repr__(self) -> str:
        words = [*choice_words(self), *feature_words(self)]
        if selects(self):
            words.append(" ".join([_most_selected(self), *sign_words(self)]))
        if self.importance is not None:
            words.append(importance_words(self.importance, self.info, _SHOWN))
        return prose(words, WIDE)


def selects(found: Stability) -> bool:
    """Whether some refit used some of the features, but not all."""
    sizes = found.refits["n_selected"]
    return bool(sizes.max() > 0 and sizes.min() < found.info.n_features)


def choice_words(found: Stability) -> list[str]:
    margins, first = found.margins["margin"].dropna(), found.winners.iloc[0]
    if margins.empty and len(found.winners) == 1:
        return [f"{first['candidate']} was the only eligible candidate in every outer split."]
    splits = counted(len(found.margins), "outer split")
    if len(found.winners) == 1:
        words = f"{first['candidate']} won in {'all ' * (len(found.margins) > 1)}{splits}."
    elif first["wins"] == 1:
        words = f"A different candidate won in each of the {splits}."
    else:
        tied = int((found.winners["wins"] == first["wins"]).sum()) - 1
        words = (
            f"{len(found.winners):,} candidates won in the {splits}. The most frequent was "
            f"{first['candidate']}, with {first['wins']} wins"
            + (f", level with {counted(tied, 'other')}." if tied else ".")
        )
    if len(found.families) > 1:
        wins = zip(found.families["family"], found.families["wins"], strict=True)
        words += f" Wins by family: {', '.join(f'{name} {count}' for name, count in wins)}."
    if len(margins):
        median, least, most = (
            number(lead, like=margins.abs().max()) for lead in margins.quantile([0.5, 0, 1])
        )
        words += (
            f" The winner's median lead over the runner-up was {median} in inner "
            f"{found.info.metric.label} ({least} to {most})."
        )
    if len(found.winners) > 1:
        words += " Where leads are small, a change of winner is normal."
    if (margins < -1e-9 * margins.abs().max()).any():
        words += " A negative lead means that the rule passed over the best score."
    return [words]


def feature_words(found: Stability) -> list[str]:
    refits, width = found.refits, found.info.n_features
    sizes = refits["n_selected"].dropna().astype(int)
    reasons = refits.loc[refits["untraced"] != "", ["family", "untraced"]].value_counts()
    words = [
        f"Features could not be traced in {count} of {counted(len(refits), 'refit')} ({family}): "
        f"{reason}. These are left out of the counts of features."
        for (family, reason), count in reasons.items()
    ]
    if sizes.empty:
        return words
    if not selects(found):
        dropped = "dropped a feature, by a step or by a coefficient of zero"
        what = dropped if sizes.max() else "used any feature"
        return [*words, f"No traced refit {what}, so there is no selection to describe."]
    counts = f"A refit selected {count_range(sizes)} of the {counted(width, 'feature')}."
    if len(sizes) == 1:
        return [*words, f"{counts} Nogueira's stability index needs two or more traced refits."]
    words.append(
        f"{counts} In {len(sizes):,} refits, {len(found.features):,} came up at least once and "
        f"{(found.features['share'] == 1).sum():,} every time. Nogueira's stability index is "
        f"{number(found.nogueira, like=1)} (1 for identical sets, about 0 for chance). "
        "The training sets overlap, which inflates it: it describes, and tests nothing."
    )
    if sizes.min() >= _NEARLY_ALL * width:
        words[-1] += (
            " Few features were dropped, perhaps only those that were constant or empty in the "
            "training rows, so the index says little."
        )
    elif whole := int((sizes == width).sum()):
        words[-1] += (
            f" {counted(whole, 'refit')} kept every feature, which adds to every count and lowers "
            "the index."
        )
    own = found.families.dropna(subset="nogueira")[["family", "nogueira"]].to_numpy()
    if len(own) and found.features_by_family["family"].nunique() > 1:
        listed = ", ".join(f"{family} {number(index, like=1)}" for family, index in own)
        words[-1] += f" Within a family's own wins, the index is: {listed}."
    return words


def _most_selected(found: Stability) -> str:
    def described(name: str, selected: int, positive: int, negative: int) -> str:
        signs = [f"{n} {sign}" for n, sign in ((positive, "positive"), (negative, "negative")) if n]
        return f"{name} in {selected}" + (f" ({', '.join(signs)})" if signs else "")

    top = found.features.head(_SHOWN)
    listed = "; ".join(
        described(*row) for row in top[["feature", "selected", "positive", "negative"]].to_numpy()
    )
    tied = int((found.features["selected"].iloc[_SHOWN:] == top["selected"].iloc[-1]).sum())
    rest = f"; and {tied:,} more in {top['selected'].iloc[-1]}" if tied else ""
    traced = counted(int(found.refits["n_selected"].count()), "refit")
    return f"Most often selected, of {traced}: {listed}{rest}."


def sign_words(found: Stability) -> list[str]:
    if not found.features[["positive", "negative"]].to_numpy().any():
        return []
    return [
        f"A positive sign means that a higher value raises {_predicted(found.info)}, with the "
        "model's other features held fixed. It is no evidence of a cause."
    ]


def _predicted(info: Info) -> str:
    if info.task == "binary":
        return f"the score of class {info.positive}"
    return "the predicted risk" if info.task == "survival" else "the prediction"
