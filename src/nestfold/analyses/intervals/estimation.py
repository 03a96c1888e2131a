"""Intervals for a procedure's performance, read from a result without any fit."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.intervals import formulas
from nestfold.analyses.intervals.cautions import below_chance, cautions, hidden_shares, pooled_ranks
from nestfold.analyses.intervals.corrected import corrected_spread, is_flat, obstacle, split_scores
from nestfold.analyses.intervals.description import AROUND_THE_ESTIMATE, METHODS, Interval
from nestfold.analyses.intervals.held_out import HeldOut
from nestfold.analyses.intervals.other_metrics import held_out, is_calibration
from nestfold.analyses.jackknife import figure_of
from nestfold.analyses.jackknife.combining import IN_TIME_ORDER
from nestfold.analyses.jackknife.limits import NO_SPREAD
from nestfold.analyses.reading import check_result
from nestfold.analyses.spread import Spread
from nestfold.errors import Given, NestfoldError, check_choice
from nestfold.results import Record
from nestfold.wording import counted, number

FROM_EXTRAS = ("bates", "conservative_z", "bbc")
_RMSE = "root_mean_squared_error"


def interval(
    result: Record,
    method: str | None = None,
    metric: Any = None,
    *,
    level: float = 0.95,
    fixed_class_counts: bool = False,
) -> Interval:
    """An approximate interval for the performance of the procedure that a result evaluated.

    Parameters
    ----------
    result : Result
    method : {"corrected_t", "jackknife", "bates", "conservative_z", "bbc", "wald"}, optional
        By default the one that `evaluate` was given, or else "corrected_t". "bates",
        "conservative_z" and "bbc" need the extra of that name.
    metric : str, scorer or Metric, optional
        For the first two methods: any that the stored predictions allow, in place of the one that
        selected. The jackknife also takes "calibration_slope", "calibration_intercept" and
        "observed_expected", and is their default.
    level : float
    fixed_class_counts : bool
        The study chose how many rows of each class to take, as in a case-control design. The
        corrected t and the jackknife then allow for no variation in the class shares.

    Returns
    -------
    Interval
        Has `low`, `high`, `method` and `warnings`, and prints as prose. Where no interval is
        valid, `low` and `high` are NaN and `unavailable` says why.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from nestfold import evaluate
    >>> result = evaluate(Ridge(0.1), *load_diabetes(return_X_y=True), metric="r2")
    >>> found = interval(result)
    >>> found.method, found.low < result.estimate < found.high
    ('corrected_t', True)
    """
    check_result(result, "An interval is read from a result, not from")
    level, held = check_level(level), held_out(result, metric)
    allowed = ("jackknife",) if is_calibration(held) else AROUND_THE_ESTIMATE
    if method is None:
        method = result.info.interval if result.info.interval in allowed else allowed[0]
    check_choice("interval method", method, METHODS)
    if method not in allowed and (held.given or held.result.info.metric != result.info.metric):
        raise NestfoldError(
            f"The {METHODS[method].title} interval is not for {held.result.info.metric.label}.",
            'Use the method "jackknife", which takes any figure.',
        )
    blank = Interval(method, level, held.result.info.metric)
    if result.outer.scheme == "forward":
        return replace(blank, unavailable=IN_TIME_ORDER)
    if method == "jackknife":
        return _jackknife(blank, held, fixed_class_counts)
    if method in FROM_EXTRAS and method not in result.table_names:
        raise NestfoldError(
            f"The {METHODS[method].title} interval needs fits that this result does not hold.",
            f"Evaluate with extras=[{method!r}]. A run directory keeps the work already done.",
        )
    corrected_t = partial(_corrected_t, fixed_class_counts=fixed_class_counts)
    others = {"bates": _bates, "conservative_z": _conservative_z, "bbc": _bbc, "wald": _wald}
    found = others.get(method, corrected_t)(blank, held)
    if found.unavailable:
        return found
    warnings = (*cautions(held), *below_chance(held, found.high), *found.warnings)
    return replace(found, warnings=warnings)


def with_intervals(result: Record) -> pd.DataFrame:
    """The table `metrics`, with each one's interval by the run's own method."""
    table = result.metrics
    found = [interval(result, None, name) for name in table["metric"]]
    return table.assign(
        low=[one.low for one in found],
        high=[one.high for one in found],
        warning=[" ".join(one.warnings) for one in found],
        unavailable=[one.unavailable for one in found],
    )


def check_level(level: object) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise NestfoldError(
            (Given("level", level), " is no confidence level."),
            "Give a share between 0 and 1, such as 0.95.",
        )
    return float(level)


def _from_spread(blank: Interval, spread: Spread, details: str) -> Interval:
    if is_flat(spread, spread.centre):
        return replace(blank, unavailable=NO_SPREAD)
    figures = [spread.centre, *spread.limits(blank.level)]
    centre, low, high = np.clip(figures, blank.metric.low, blank.metric.high).tolist()
    if low == high:
        return replace(blank, unavailable="It would lie wholly outside the metric's range.")
    return replace(blank, centre=centre, low=low, high=high, details=details)


def _jackknife(blank: Interval, held: HeldOut, fixed_class_counts: bool) -> Interval:
    found, info = held.jackknife(fixed_class_counts), held.result.info
    figure = figure_of(found, info.metric, blank.level)
    if figure.unavailable:
        return replace(blank, unavailable=figure.unavailable)
    warnings = [figure.warning, *below_chance(held, figure.high), *pooled_ranks(held)]
    units = counted(int(np.isfinite(found.shifts).sum(axis=1).max()), "set")
    details = "leaving out each group in turn" if info.n_groups else "leaving out each row in turn"
    if np.isfinite(found.shifts).any(axis=0).sum() < len(np.unique(held.units[held.shares > 0])):
        details = f"leaving out each of {units} of {'groups' if info.n_groups else 'rows'} in turn"
    limits = {"centre": figure.estimate, "low": figure.low, "high": figure.high}
    return replace(blank, **limits, warnings=tuple(filter(None, warnings)), details=details)  # type: ignore[arg-type]


def _corrected_t(blank: Interval, held: HeldOut, fixed_class_counts: bool) -> Interval:
    result = held.result
    if reason := obstacle(result):
        return replace(blank, unavailable=reason)
    effects = held.class_effects if held.stratified and not fixed_class_counts else None
    scores = split_scores(result)
    details = f"from {counted(len(scores), 'outer split')}"
    if result.info.n_groups:
        details += ", with whole groups counted in place of rows"
    if effects is not None and effects.any():
        details += ", widened for the variation in class shares that stratified folds hide"
    found = _from_spread(blank, corrected_spread(held, scores, result.estimate, effects), details)
    if result.outer.n_repeats > 1:
        found = replace(found, advice="With repeats, the jackknife interval is safer.")
    if fixed_class_counts or found.unavailable:
        return found
    return replace(found, warnings=tuple(hidden_shares(held)))


def _bates(blank: Interval, held: HeldOut) -> Interval:
    spread, plain = formulas.bates(held.result.table("bates"))
    if blank.metric.standard == _RMSE:
        spread, plain = spread.rooted(), float(np.sqrt(plain))
    if np.isnan(spread.centre):
        return replace(blank, unavailable="Its correction for size leaves no positive error.")
    options = held.result.info.extras["bates"]
    details = (
        f"from {counted(options['repeats'], 'repeat')} of {options['folds']} folds, which scored "
        f"{number(plain)} before the correction for training size"
    )
    return _from_spread(blank, spread, details)


def _conservative_z(blank: Interval, held: HeldOut) -> Interval:
    table, options = held.result.table("conservative_z"), held.result.info.extras["conservative_z"]
    if table["score"].isna().any():
        return replace(blank, unavailable=f"{blank.metric.label} is undefined on some splits.")
    whole, halves = np.split(table["score"].to_numpy(), [options["splits"]])
    spread = formulas.conservative_z(whole, halves.reshape(options["halvings"], 2, -1))
    details = (
        f"from {options['halvings']} halvings with {counted(len(whole), 'split')} of each half"
    )
    return _from_spread(blank, spread, details)


def _bbc(blank: Interval, held: HeldOut) -> Interval:
    scores = held.result.table("bbc")["score"].to_numpy()
    if np.isnan(scores).any():
        return replace(blank, unavailable=f"Too few resamples have a defined {blank.metric.label}.")
    low, high = np.quantile(scores, [(1 - blank.level) / 2, (1 + blank.level) / 2]).tolist()
    if low == high:
        return replace(blank, unavailable=NO_SPREAD)
    details = f"from {len(scores):,} resamples of the candidates' out-of-fold predictions"
    return replace(blank, centre=float(scores.mean()), low=low, high=high, details=details)


def _wald(blank: Interval, held: HeldOut) -> Interval:
    info, table = held.result.info, held.result.predictions
    table = table[table["repeat"] == 0]
    rooted = info.metric.standard == _RMSE
    if not (info.metric.per_row or rooted):
        return replace(blank, unavailable=f"{info.metric.label} is no mean of a loss for each row.")
    if info.n_groups or "sample_weight" in info.fingerprints:
        return replace(blank, unavailable="It needs independent rows of one weight.")
    if len(table) < info.n_rows:
        return replace(blank, unavailable="It needs folds that test every row once.")
    losses = (table["y_true"] - table["y_pred"]) ** 2 if rooted else table["row_score"]
    within = bool(table["fold"].value_counts().min() > 1)
    spread = formulas.wald(losses, table["fold"], within_folds=within)
    details = f"from the variance of the losses {'within folds' if within else 'over all rows'}"
    return _from_spread(blank, spread.rooted() if rooted else spread, details)
