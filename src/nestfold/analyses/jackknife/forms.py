"""A figure without each unit in turn, for all units at once, where a formula gives that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from nestfold.analyses.jackknife import pairs
from nestfold.arrays import Array, Floats, Positions
from nestfold.design import Metric
from nestfold.design.metrics import Truth, horizon, labels, ranking, regression, survival
from nestfold.design.metrics.base import ratio

# Takes the truth, one model's responses, and each row's unit, numbered from 0 without gaps.
Form: TypeAlias = Callable[[Truth, Array, Positions], Floats]


@dataclass(frozen=True)
class OfMeans:
    """The `compute` of a figure that is a function of the means of some per-row values."""

    columns: Callable[[Truth, Array], Sequence[Array]]
    function: Callable[..., Any] = lambda mean: mean

    def __call__(self, truth: Truth, responses: Array) -> Floats:
        means = (map(truth.mean, self.columns(truth, one)) for one in responses)
        return np.array([self.function(*own) for own in means])

    def without_each(self, truth: Truth, response: Array, member: Positions) -> Floats:
        weights = rest_of(member, truth.weight)
        columns = self.columns(truth, response)
        means = (rest_of(member, truth.weight * one) / weights for one in columns)
        return np.asarray(self.function(*means))


@dataclass(frozen=True)
class Share(OfMeans):
    """`columns` flags the rows that count, and then those among them that are hits."""

    function: Callable[..., Any] = lambda among, hits: hits / among


@dataclass(frozen=True)
class Rate(OfMeans):
    """`columns` flags the events, and then gives each row's chance of one."""

    function: Callable[..., Any] = np.divide


def rest_of(member: Positions, values: Array) -> Floats:
    """For each unit, the sum over all the others."""
    sums = np.bincount(member, values)
    return np.asarray(sums.sum() - sums)


def form_of(metric: Metric) -> Form | None:
    if per_row := metric.per_row:
        return OfMeans(lambda truth, response: [*per_row(truth, response[None])]).without_each
    known = (form for compute, form in _FORMS.items() if compute is metric.compute)
    return next(known, getattr(metric.compute, "without_each", None))


def quick_value(metric: Metric) -> Callable[[Truth, Array], float] | None:
    """For those whose own function takes the square of the rows."""
    pairing = next((one for compute, one in _PAIRED.items() if compute is metric.compute), None)
    return pairing and (lambda truth, risks: pairs.concordance(*pairing(truth), risks))


def _of_pairs(pairing: Callable[[Truth], tuple[Array, Floats]]) -> Form:
    return lambda truth, risks, member: pairs.concordances(*pairing(truth), risks, member)


def _moments(truth: Truth, predicted: Array) -> list[Array]:
    shifted = predicted - predicted[0]  # makes a constant exactly zero
    x, y = shifted - truth.mean(shifted), truth.y - truth.mean(truth.y)
    return [x, y, x * x, y * y, x * y, np.square(predicted - truth.y)]


def _r2(_: Any, y: Any, __: Any, yy: Any, ___: Any, error: Any) -> Any:
    return 1 - error / (yy - y * y)


def _correlation(x: Any, y: Any, xx: Any, yy: Any, xy: Any, _: Any) -> Any:
    return ratio(xy - x * y, np.sqrt((xx - x * x) * (yy - y * y)))


def _losses_and_events(truth: Truth, risks: Array) -> list[Array]:
    follow_up = horizon.FollowUp.of(truth)
    return [follow_up.pseudo(np.square(follow_up.case - risks)), follow_up.events()]


def _of_counts(compute: Callable[..., Floats]) -> Form:
    def without_each(truth: Truth, predicted: Array, member: Positions) -> Floats:
        def rest(classes: Array, weight: Floats) -> Array:
            size = len(truth.classes)
            own = np.bincount(member * size + classes, weight, (member.max() + 1) * size)
            return np.asarray(own.reshape(-1, size).sum(axis=0) - own.reshape(-1, size))

        hits = rest(predicted, truth.weight * (predicted == truth.y))
        called, actual = rest(predicted, truth.weight), rest(truth.y, truth.weight)
        return compute(truth, labels.Counts(hits, called, actual))

    return without_each


# The outcomes, and the weight of the pairs that each row begins. Deletions leave that as it is.
_PAIRED: dict[Any, Callable[[Truth], tuple[Array, Floats]]] = {
    survival.harrell: lambda truth: (truth.y, truth.y["event"] * 1.0),
    survival.uno: survival.uno_weights,
}
_FORMS: dict[Any, Form] = {
    regression.rmse: OfMeans(lambda *both: [regression.squared_error(*both)], np.sqrt).without_each,
    regression.bias: OfMeans(lambda truth, predicted: [predicted - truth.y]).without_each,
    regression.r2: OfMeans(_moments, _r2).without_each,
    regression.correlation: OfMeans(_moments, _correlation).without_each,
    ranking.roc_auc: pairs.auc,
    horizon.auc: pairs.auc_at_horizon,
    horizon.brier: OfMeans(_losses_and_events, lambda loss, _: loss).without_each,
    horizon.scaled_brier: OfMeans(
        _losses_and_events, lambda b, f: 1 - b / (f - f * f)
    ).without_each,
    **{compute: _of_pairs(pairing) for compute, pairing in _PAIRED.items()},
} | {one.compute: _of_counts(one.compute) for one in labels.METRICS if not one.per_row}
