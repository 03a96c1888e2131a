"""Whether held-out probabilities mean what they say, and what acting on them would gain."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.calibration.censored import CensoredRisks
from nestfold.analyses.calibration.figures import INTERCEPT, RATIO, SLOPE, calibration_figures
from nestfold.analyses.calibration.risks import Risks
from nestfold.analyses.jackknife import figure_of, jackknife
from nestfold.analyses.predictions import stored_scores
from nestfold.analyses.reading import SPLIT, check_result, held_out_units, judged_classes
from nestfold.arrays import Floats
from nestfold.data.outcome import survival_outcome
from nestfold.design import Scoring
from nestfold.design.families import CALIBRATE
from nestfold.design.horizon import HORIZON
from nestfold.design.metrics.horizon import FollowUp
from nestfold.drawing.phrases import span
from nestfold.drawing.prose import WIDE, prose
from nestfold.errors import Message, NestfoldError
from nestfold.results import Record
from nestfold.results.tables import EVENT_PROBA
from nestfold.wording import counted, number

EVENT = "event"  # the label of a survival outcome
_CUTS = np.arange(1, 100) / 100
_MOST_BINS = 1_000
_MOST_THRESHOLDS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """Calibration and net benefit of the outer predictions, for each repeat.

    All but the last table start with `label`, the class whose probability is judged, and `repeat`.
    For survival the label is "event", observed risks are Kaplan-Meier's, and there is no intercept.

    Attributes
    ----------
    table : DataFrame
        `slope`, `intercept`, the mean `predicted` and `observed` risk, `n`, how many predictions
        of 0 or 1 were `certain_but_wrong`, why the slope is `undefined`, and `ici`, the smooth
        curve's mean distance from the diagonal. For survival, `p_proportional` tests whether the
        slope holds over time, where cases are independent and weigh alike.
    curve : DataFrame
        A row per bin, with its mean `predicted` and `observed` risk, its size `n`, and limits `low`
        and `high` that take its rows as independent.
    decision_curve : DataFrame
        A row per `threshold`, with the `net_benefit` of the model, `treat_all` and `treat_none`.
    smooth_curve : DataFrame
        The `observed` risk at each `predicted` one, by local linear regression, with pointwise
        limits `low` and `high` that take the rows as independent.
    histogram : DataFrame
        The `cases` and `others` whose risk lies `from` one value `to` another.
    intervals : DataFrame
        For all repeats together: a row per `label` and `metric`, with its `estimate` and the
        jackknife's `low` and `high`.
    """

    table: pd.DataFrame
    curve: pd.DataFrame
    decision_curve: pd.DataFrame
    smooth_curve: pd.DataFrame
    histogram: pd.DataFrame
    intervals: pd.DataFrame

    @property
    def slope(self) -> float:
        """The mean over repeats, for two classes. Ideally 1; below 1 is too extreme."""
        return self._mean("slope")

    @property
    def intercept(self) -> float:
        """The mean over repeats, for two classes. Ideally 0; above 0 is underprediction."""
        return self._mean("intercept")

    def _mean(self, figure: str) -> float:
        if self.table["label"].nunique() > 1:
            raise NestfoldError(f"Each class has its own {figure}.", "Read them from .table.")
        return float(self.table[figure].mean(skipna=False))

    def __repr__(self) -> str:
        return prose(calibration_words(self), WIDE)


def calibration(
    result: Record, *, bins: int = 10, thresholds: Sequence[float] | None = None
) -> Calibration:
    """Judge the held-out probabilities: of a class against the rest, or of an event by a horizon.

    Parameters
    ----------
    result : Result
        Of models that give probabilities. Its weights and its one vote per group apply.
    bins : int
        The curve's bins, which hold about equally many rows.
    thresholds : list of float, optional
        Risks from which a row is treated, for the decision curve. By default 0.01 to 0.99.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from nestfold import Procedure, evaluate
    >>> timid = Procedure(LogisticRegression(C=0.001), metric="roc_auc")
    >>> calibration(evaluate(timid, *make_classification(random_state=0))).slope > 1
    True
    """
    check_result(result, "calibration needs a result, not")
    if obstacle := why_no_calibration(result):
        raise NestfoldError(*obstacle)
    if not np.issubdtype(type(bins), np.integer) or not 1 <= bins <= _MOST_BINS:
        raise NestfoldError(f"bins={bins!r} is no usable count.", f"Give 1 to {_MOST_BINS:,}.")
    cuts, sets = _CUTS if thresholds is None else _checked(thresholds), list(risks_of(result))
    table = pd.DataFrame([key | risks.summary() for key, risks in sets])
    if "p_proportional" in table and not are_independent(result):
        table["p_proportional"] = np.nan
    return Calibration(
        table,
        _stacked(sets, lambda risks: risks.curve(bins)),
        _stacked(sets, lambda risks: risks.net_benefit(cuts)),
        _stacked(sets, Risks.smooth_curve),
        _stacked(sets, Risks.histogram),
        pd.DataFrame(intervals_of(result)),
    )


def are_independent(result: Record) -> bool:
    """Whether the cases are, as the curves' limits assume."""
    info = result.info
    return (info.n_groups is None or info.per_group) and result.outer.scheme != "forward"


def net_benefits(result: Record) -> pd.DataFrame:
    return _stacked(risks_of(result), lambda risks: risks.net_benefit(_CUTS))


def _stacked(
    sets: Iterable[tuple[dict[str, Any], Risks]], table: Callable[[Risks], dict[str, Any]]
) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(key | table(risks)) for key, risks in sets], ignore_index=True)


def intervals_of(result: Record) -> Iterator[dict[str, Any]]:
    info = result.info
    labels = judged_classes(result) or [EVENT]
    for label, metric in product(labels, calibration_figures(info.task).values()):
        place = info.classes.index(label) if info.classes else 1
        scores = stored_scores(result, Scoring(metric, "pooled", place, info.per_group))
        assert scores is not None
        figure = figure_of(jackknife(scores, result.outer), metric)
        yield {"label": label, "metric": metric.name} | figure._asdict()


def why_no_calibration(result: Record) -> tuple[str, Message] | None:
    """The cause and the remedy, if this result has no probabilities to judge."""
    if result.info.task == "survival":
        cause = "Calibration of a survival model judges its risks by a time, and this run has none."
        return (cause, ("Run it with a ", HORIZON, ".")) if result.info.horizon is None else None
    if not result.info.classes:
        return (
            f"Calibration judges probabilities of classes, but this is a {result.info.task} task.",
            "Compare y_pred with y_true in result.predictions instead.",
        )
    columns = [f"proba_{label}" for label in result.info.classes]
    predictions = result.predictions.reindex(columns=[*SPLIT, *columns])
    lacking = predictions[~np.isfinite(predictions[columns]).all(axis=1)]
    if len(lacking):
        splits = result.folds.merge(lacking[SPLIT].drop_duplicates())
        return (
            f"Calibration needs probabilities, and {splits['selected'].iloc[0]} gave none "
            f"(they are missing in {len(splits)} of {counted(len(result.folds), 'outer split')}).",
            CALIBRATE,
        )
    return None


def _checked(thresholds: Any) -> Floats:
    cuts = np.asarray(thresholds, dtype=object)
    listed = cuts.ndim == 1 and 0 < len(cuts) <= _MOST_THRESHOLDS
    if not listed or not all(isinstance(cut, float | np.floating) and 0 < cut < 1 for cut in cuts):
        raise NestfoldError(
            "thresholds is not a list of probabilities.",
            f"List up to {_MOST_THRESHOLDS:,} values between 0 and 1, such as [0.05, 0.1, 0.2].",
        )
    return cuts.astype(float)


def risks_of(
    result: Record, by: Sequence[str] = ("repeat",)
) -> Iterator[tuple[dict[str, Any], Risks]]:
    sets = held_out_units(result).groupby(list(by))
    if (horizon := result.info.horizon) is not None:
        for key, own in sets:
            y = survival_outcome(own["event"], own["y_true"])
            follow_up = FollowUp(y, own["weight"].to_numpy(), horizon)
            risks: Risks = CensoredRisks.of(own[EVENT_PROBA].to_numpy(), follow_up)
            yield {"label": EVENT} | dict(zip(by, key, strict=True)), risks
    for label, (key, own) in product(judged_classes(result), sets):
        columns = own[f"proba_{label}"], own["y_true"] == label, own["weight"]
        risks = Risks(*(column.to_numpy(float) for column in columns))
        yield {"label": label} | dict(zip(by, key, strict=True)), risks


def calibration_words(found: Calibration) -> list[str]:
    words, timed = [], INTERCEPT not in set(found.intervals["metric"])
    for label, own in found.table.groupby("label", sort=False):
        reasons = own.loc[own["undefined"] != "", "undefined"].value_counts()
        undefined = "".join(
            f" The slope is undefined in {count} of {counted(len(own), 'repeat')}: {reason}."
            for reason, count in reasons.items()
        )
        subject, level = f"Class {label}", f"intercept {_over_repeats(own['intercept'])}"
        if timed:
            subject = "The event by the horizon"
            level = f"observed/expected {_over_repeats(own['observed'] / own['predicted'])}"
        words.append(
            f"{subject}, in {own['n'].mean():,.0f} held-out cases: calibration slope "
            f"{_over_repeats(own['slope'])}, {level}. The mean predicted risk is "
            f"{number(own['predicted'].mean())}, and {number(own['observed'].mean())} was "
            f"observed.{undefined}{_interval_words(found.intervals, label, timed)}"
        )
    return [*words, *doubts(found), ideal_words(timed)]


def doubts(found: Calibration, *, pooled: bool = True) -> Iterator[str]:
    if pooled and (found.table["slope"] < 0).any():
        yield (
            "A slope below zero can come from pooling the folds of a model with little signal: "
            "its training rows have most cases where its held-out rows have fewest."
        )
    if wrong := found.table["certain_but_wrong"].sum():
        yield (
            f"A probability of 0 or 1 proved wrong in {wrong:,} of {found.table['n'].sum():,} "
            "predictions. Even one such miss can decide both figures, so rely on the curve."
        )


def ideal_words(timed: bool) -> str:
    level = "observed/expected is 1" if timed else "intercept is 0"
    return (
        "The ideal slope is 1: below it, the probabilities are too extreme, and above it too "
        f"timid. The ideal {level}: above it, they are too low."
    )


def _interval_words(intervals: pd.DataFrame, label: Any, timed: bool) -> str:
    own = intervals[intervals["label"] == label].set_index("metric").dropna(subset="low")
    level = (RATIO, "ratio") if timed else (INTERCEPT, "intercept")
    nouns = {name: noun for name, noun in ((SLOPE, "slope"), level) if name in own.index}
    spans = [
        f"{span(own['low'][name], own['high'][name])} for the {noun}"
        for name, noun in nouns.items()
    ]
    warning = next(filter(None, own["warning"][list(nouns)]), "")
    words = f" The 95% jackknife interval is {', and '.join(spans)}." * bool(spans)
    return words + f" It may be too narrow. {warning}" * bool(warning)


def _over_repeats(values: pd.Series) -> str:
    mean = number(values.mean(skipna=False), like=1)
    if len(values) == 1 or values.isna().any():
        return mean
    return f"{mean} (repeats: {number(values.min(), like=1)} to {number(values.max(), like=1)})"
