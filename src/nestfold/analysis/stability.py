"""How much the procedure's choices vary from one training set to the next."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nestfold.analysis.winners import families_table, margins_table, settings_table, winners_table
from nestfold.arrays import Array
from nestfold.errors import NestfoldError
from nestfold.record import MetricInfo, Record
from nestfold.wording import counted, number, printable

_COUNTS = ["selected", "positive", "negative"]
_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """What won and what was selected across the outer splits. It describes, and tests nothing.

    Attributes
    ----------
    families, winners : DataFrame
        A row per family, or per candidate that won: `wins`, `share`, and the median `margin` of
        those wins over the best other family, or the best other candidate.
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
    metric: MetricInfo
    n_features: int

    def __repr__(self) -> str:
        paragraphs = [*choice_words(self), *feature_words(self)]
        if selects(self):
            paragraphs.append(_most_selected(self))
        if self.importance is not None:
            top = self.importance.head(_SHOWN)
            listed = zip(top["feature"], top["importance"], strict=True)
            paragraphs.append(
                f"Loss of held-out {self.metric.label} when a column is shuffled: "
                f"{', '.join(f'{name} {number(loss)}' for name, loss in listed) or 'none'}."
            )
        return "\n\n".join(textwrap.fill(printable(text), 96) for text in paragraphs)


def stability(result: Record) -> Stability:
    """Describe how often each family, setting and feature was chosen.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Lasso
    >>> from nestfold import Procedure, evaluate, grid
    >>> procedure = Procedure(grid(Lasso(), {"alpha": [0.5, 1]}), metric="r2")
    >>> result = evaluate(procedure, *load_diabetes(return_X_y=True, as_frame=True))
    >>> int(stability(result).features.set_index("feature").loc["bmi", "positive"])
    5
    """
    if not isinstance(result, Record):
        raise NestfoldError(
            f"stability needs a result, not a {type(result).__name__}.",
            "Pass what nestfold.evaluate or nestfold.load returned.",
        )
    margins, refits = margins_table(result), result.table("refits")
    refits.insert(2, "family", margins["family"])
    traced = refits.loc[refits["untraced"] == "", "family"]
    counts, width = result.table("features"), result.info.n_features
    overall = counts.groupby("feature", sort=False)[_COUNTS].sum().reset_index()
    return Stability(
        families_table(result, margins),
        winners_table(margins),
        settings_table(result),
        margins,
        _with_shares(overall, len(traced)),
        _with_shares(counts, counts["family"].map(traced.value_counts()).astype(float)),
        refits,
        nogueira(overall["selected"].to_numpy(), len(traced), width),
        result.table("importance") if "importance" in result.table_names else None,
        result.info.metric,
        width,
    )


def nogueira(counts: Array, n_sets: int, n_features: int) -> float:
    """Nogueira's index, from how many of the sets hold each feature. Zeros may be left out."""
    if n_sets < 2 or counts.sum() in (0, n_sets * n_features):
        return np.nan
    shares = counts / n_sets
    mean = shares.sum() / n_features
    variance = n_sets / (n_sets - 1) * (shares * (1 - shares)).sum() / n_features
    return float(1 - variance / (mean * (1 - mean)))


def _with_shares(counts: pd.DataFrame, refits: "int | pd.Series") -> pd.DataFrame:
    counts.insert(counts.columns.get_loc("selected") + 1, "share", counts["selected"] / refits)
    return counts.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def selects(found: Stability) -> bool:
    """Whether some refit used some of the features, but not all."""
    sizes = found.refits["n_selected"]
    return bool(sizes.max() > 0 and sizes.min() < found.n_features)


def choice_words(found: Stability) -> list[str]:
    margins, first = found.margins["margin"].dropna(), found.winners.iloc[0]
    if margins.empty and len(found.winners) == 1:
        return [f"{first['candidate']} had no rival in any outer split."]
    words = (
        f"{counted(len(found.winners), 'candidate')} won in the "
        f"{counted(len(found.margins), 'outer split')}, most often {first['candidate']} "
        f"({first['wins']})."
    )
    if len(found.families) > 1:
        wins = zip(found.families["family"], found.families["wins"], strict=True)
        words += f" Wins by family: {', '.join(f'{name} {count}' for name, count in wins)}."
    if len(margins):
        words += (
            f" The winner's median lead over the runner-up was {number(margins.median())} in inner "
            f"{found.metric.label} ({number(margins.min())} to {number(margins.max())}). "
            "Where leads are small, a change of winner is normal and matters little."
        )
    if (margins < -1e-9 * margins.abs().max()).any():
        words += " A negative lead means that the rule passed over the best score."
    return [words]


def feature_words(found: Stability) -> list[str]:
    refits, width = found.refits, found.n_features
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
        used = "every feature" if sizes.max() else "no feature"
        return [*words, f"Each traced refit used {used}, so Nogueira's index is undefined."]
    span = f"{sizes.min():,}" + (f" to {sizes.max():,}" if sizes.max() > sizes.min() else "")
    words.append(
        f"A refit used {span} of the {counted(width, 'feature')}; {len(found.features):,} were "
        f"used at least once, and {(found.features['share'] == 1).sum():,} every time. Nogueira's "
        f"stability index is {number(found.nogueira)} (1 for identical sets, about 0 for chance). "
        "The training sets overlap, which inflates it: it describes, and tests nothing."
    )
    if whole := int((sizes == width).sum()):
        words.append(
            f"{counted(whole, 'refit')} used every feature, which adds to every count and lowers "
            "the index. The counts by family keep the families apart."
        )
    return words


def _most_selected(found: Stability) -> str:
    def described(name: str, selected: int, positive: int, negative: int) -> str:
        signs = f" ({positive} positive, {negative} negative)" if positive or negative else ""
        return f"{name} {selected}{signs}"

    top = found.features.head(_SHOWN)[["feature", *_COUNTS]].to_numpy()
    traced = counted(int(found.refits["n_selected"].count()), "refit")
    return f"Most often selected, of {traced}: {', '.join(described(*row) for row in top)}."
