"""What a metric declares about itself."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from typing import Any, Literal

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.data import Metadata, OutcomeType, take_metadata
from nestfold.data.form import Form
from nestfold.design.identity import UNSTORED
from nestfold.errors import NestfoldError, Option

Direction = Literal["higher", "lower"]

# prediction: values, class numbers or risks. proba: a column per class. score: the decision
# function, or else the probability; a column per class too. survival: curves at fixed times.
# risk: the probability of the event by the horizon. model: the metric is a scorer that must be
# handed the fitted model.
Response = Literal["prediction", "proba", "score", "survival", "risk", "model"]

CLASSIFICATION: frozenset[OutcomeType] = frozenset({"binary", "multiclass"})
EVERY_TASK: frozenset[OutcomeType] = CLASSIFICATION | {"regression", "survival"}


class Trait(Flag):
    """What a metric is like, which decides its baseline and its cautions. Its name never does."""

    NONE = 0
    RANKS = auto()  # it reads only the order of the scores
    CONSTANT_BASELINE = auto()  # it would find meaning in how the training folds' means differ
    MEDIAN_BASELINE = auto()
    CHANCE_IS_FLOOR = auto()  # predictions unrelated to the outcome score the baseline, and no less
    IGNORES_SHARES = auto()  # of the classes
    FOLLOWS_SHARES = auto()
    POSITIVES_ONLY = auto()  # no other row counts
    NEGATIVES_ONLY = auto()
    POOL_IF_RARE = auto()  # with few positives in a fold, the mean of folds is biased
    WEIGHS_CENSORING = auto()  # it needs `Truth.training`
    SIGNED = auto()  # it is best at zero, so it only describes


AREA = Trait.RANKS | Trait.CONSTANT_BASELINE
CONCORDANCE = AREA | Trait.CHANCE_IS_FLOOR | Trait.IGNORES_SHARES


@dataclass(frozen=True)
class Truth:
    """The outcomes of the rows being scored."""

    y: Array  # class numbers where there are classes
    weight: Floats  # ones where the user gave none
    classes: Array
    positive: int = 1
    weighted: bool = False
    training: Array | None = None  # the training rows' outcomes, which set the times scored
    requested: Metadata = field(default_factory=dict)  # by the scorer's argument
    like_training: bool = False  # whether the training rows' censoring may stand in for theirs

    form: Form = field(default_factory=Form)  # of the outcome, for a scorer
    rows: Positions | None = None  # in the data set
    horizon: float | None = None

    def take(self, rows: Positions) -> "Truth":
        requested = take_metadata(self.requested, rows)
        own = None if self.rows is None else self.rows[rows]
        return replace(
            self, y=self.y[rows], weight=self.weight[rows], requested=requested, rows=own
        )

    def mean(self, values: Array) -> Floats:
        """The weighted mean along the last axis, summed so that stacking cannot change a bit."""
        mean: Floats = np.multiply(values, self.weight, order="C").sum(-1) / self.weight.sum()
        return mean

    def class_weights(self) -> Array:
        return np.bincount(self.y, self.weight, minlength=len(self.classes))


def always_defined(truth: Truth) -> str | None:
    return None


@dataclass(frozen=True)
class Metric:
    """A score with its direction and units. Values are never negated."""

    name: str
    label: str
    direction: Direction
    compute: Callable[..., Any]  # (truth, responses stacked over candidates) -> one score each
    response: Response = "prediction"
    tasks: frozenset[OutcomeType] = EVERY_TASK
    units: str = ""  # "proportion" is shown in percentage points
    low: float = -np.inf
    high: float = np.inf
    per_row: Callable[[Truth, Array], Array] | None = None  # set where the score is a row mean
    undefined: Callable[[Truth], str | None] = always_defined  # completes "The fold ..."
    needs_positive: bool = False
    stated_positive: Any = None  # a scorer's own pos_label
    takes_weights: bool = True
    caveat: str = ""
    requests: tuple[tuple[str, str], ...] = ()  # a scorer's arguments, and the values for each
    traits: Trait = field(default=Trait.NONE, metadata=UNSTORED)
    # The name that `resolve_metric` knows it by, whatever the user calls it.
    standard: str = field(default="", metadata=UNSTORED)

    @property
    def poolable(self) -> bool:
        """Survival models share a scale only in their risks by a horizon."""
        return self.response == "risk" or (self.response != "model" and self.tasks != {"survival"})

    @property
    def better(self) -> str:
        """Its direction, as tables show it."""
        return "nearer zero" if Trait.SIGNED in self.traits else self.direction

    def __repr__(self) -> str:
        return f"Metric({self.name!r}, direction={self.direction!r})"


@dataclass(frozen=True)
class RowMean:
    """The `compute` of a metric that averages a per-row value."""

    per_row: Callable[[Truth, Array], Array]

    def __call__(self, truth: Truth, responses: Array) -> Floats:
        return truth.mean(self.per_row(truth, responses))


def merit(name: str, label: str, compute: Callable[..., Floats], **facts: Any) -> Metric:
    """A score for which higher is better, and 1 is perfect."""
    return Metric(name, label, "higher", compute, high=1.0, **facts)


def row_metric(
    name: str,
    label: str,
    direction: Direction,
    per_row: Callable[[Truth, Array], Array],
    **facts: Any,
) -> Metric:
    return Metric(name, label, direction, RowMean(per_row), per_row=per_row, low=0.0, **facts)


def refuse_signed(metric: Metric, purpose: str) -> None:
    if Trait.SIGNED in metric.traits:
        raise NestfoldError(
            f"The {metric.label} is best at zero, so it cannot {purpose}.",
            ("Use rmse for that, and report it with ", Option("also"), "."),
        )


def ratio(top: Array, bottom: Array) -> Floats:
    """A quotient that is zero where the denominator is, as in scikit-learn."""
    quotient: Floats = np.where(bottom == 0, 0.0, top / np.where(bottom == 0, 1.0, bottom))
    return quotient


def signed_gap(inner: Any, outer: Any, direction: Direction) -> Any:
    return inner - outer if direction == "higher" else outer - inner
