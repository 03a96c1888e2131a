"""ROC and precision-recall curves, each from one model's scores wherever the folds allow."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from nestfold.analyses.performance.scores import reported
from nestfold.analyses.reading import SPLIT, held_out_units, judged_classes
from nestfold.arrays import Floats
from nestfold.drawing import GREY, Axes, Chart, marks
from nestfold.drawing.phrases import is_external, tested
from nestfold.results import Record

_GRID = np.arange(201) / 200
_POINTS = 1000  # of one curve
_CURVES_KEPT = 25  # of one class; the mean covers them all


class _Pooling(Enum):
    AS_SCORED = "as they are for the metric"
    ONE_CLASS = "as most folds hold one class only"


class _Sample(NamedTuple):
    repeat: int
    fold: int | None  # None if pooled
    rows: pd.DataFrame
    weight: float  # in the mean curve

    @property
    def cases(self) -> float:
        return float(np.average(self.rows["is_case"], weights=self.rows["weight"]))


def _roc(rows: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
    x, y, _ = roc_curve(rows["is_case"], rows["ranking"], sample_weight=rows["weight"])
    return x, y, np.interp(_GRID, x, y)


def _precision_recall(rows: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
    y, x, _ = precision_recall_curve(rows["is_case"], rows["ranking"], sample_weight=rows["weight"])
    x, y = x[-2::-1], y[-2::-1]  # without the last point, which belongs to no threshold
    # Straight lines between such points would flatter, so take the next one that is reached.
    return x, y, y[np.searchsorted(x, np.maximum(_GRID - 1e-12, 1e-300))]


@dataclass(frozen=True)
class _Kind:
    name: str
    title: str
    x: str
    y: str
    curve: Callable[[pd.DataFrame], tuple[Floats, Floats, Floats]]  # x, y, and y on the grid


_ROC = _Kind("roc", "ROC", "false_positive_rate", "true_positive_rate", _roc)
_PRECISION = _Kind("precision_recall", "Precision-recall", "recall", "precision", _precision_recall)


def curve_charts(result: Record, held_out: pd.DataFrame) -> Iterator[Chart]:
    labels = judged_classes(result)
    if len(labels) > len(marks.PALETTE):
        common = held_out["y_true"].value_counts().index[: len(marks.PALETTE)]
        labels = [label for label in labels if label in common]
    pooling = _pooling(result, held_out)
    samples = {label: [*_samples(result, held_out, label, pooling)] for label in labels}
    if not (samples := {label: own for label, own in samples.items() if own}):
        return
    for kind in (_ROC, _PRECISION):
        curves = [curve for label, own in samples.items() for curve in _curves(kind, label, own)]
        table = pd.concat(curves, ignore_index=True).astype(dict.fromkeys(SPLIT, "Int64"))
        chance = {label: _mean(own, [one.cases for one in own]) for label, own in samples.items()}
        each = "Each repeat" if pooling else "Each outer split"
        draw = partial(
            _draw, kind, table, chance, each, f"{tested(result).capitalize()} {result.info.unit}s"
        )
        yield Chart(kind.name, _caption(kind, result, samples, pooling), table, draw)


def mean_roc(result: Record) -> pd.DataFrame | None:
    """The mean curve of the figure "roc", for two classes. None unless every split has scores."""
    held_out, label = held_out_units(result), result.info.positive
    scores = held_out.filter(["score", f"proba_{label}"])
    samples = [*_samples(result, held_out, label, _pooling(result, held_out))]
    if not samples or not np.isfinite(scores).any(axis=1).all():
        return None
    mean = _mean(samples, [_ROC.curve(one.rows)[2] for one in samples])
    return pd.DataFrame({_ROC.x: np.r_[0, _GRID], _ROC.y: np.r_[0, mean]})


def _pooling(result: Record, held_out: pd.DataFrame) -> _Pooling | None:
    """The area under a curve should be the figure that is reported for it."""
    if reported(result)["understated"].any():
        return _Pooling.AS_SCORED
    present = held_out.groupby(SPLIT)["y_true"].nunique()
    return _Pooling.ONE_CLASS if (present > 1).mean() < 0.5 else None


def _samples(
    result: Record, held_out: pd.DataFrame, label: Any, pooling: _Pooling | None
) -> Iterator[_Sample]:
    # Decision scores rank without saturating, but only probabilities compare between models.
    sources = ["score", f"proba_{label}"][:: -1 if pooling is _Pooling.ONE_CLASS else 1]
    for key, rows in held_out.groupby(["repeat"] if pooling else SPLIT):
        usable = [name for name in sources if name in rows and np.isfinite(rows[name]).all()]
        is_case = rows["y_true"] == label
        if usable and 0 < is_case.sum() < len(rows):
            own = {"is_case": is_case, "ranking": rows[usable[0]], "weight": rows["weight"]}
            weight = rows["weight"].sum() if result.info.aggregate == "weighted" else 1
            yield _Sample(key[0], None if pooling else key[1], pd.DataFrame(own), weight)


def _mean(samples: list[_Sample], values: list[Any]) -> Any:
    return np.average(values, axis=0, weights=[one.weight for one in samples])


def _curves(kind: _Kind, label: Any, samples: list[_Sample]) -> Iterator[pd.DataFrame]:
    def frame(curve: str, repeat: Any, fold: Any, x: Floats, y: Floats) -> pd.DataFrame:
        named = {"class": label, "curve": curve, "repeat": repeat, "fold": fold}
        return pd.DataFrame(named | {kind.x: x, kind.y: y})

    on_grid = []
    for index, (repeat, fold, rows, _) in enumerate(samples):
        x, y, gridded = kind.curve(rows)
        on_grid.append(gridded)
        if index < _CURVES_KEPT:
            kept = marks.spread(len(x), _POINTS)
            curve, number = ("repeat", np.nan) if fold is None else ("split", fold)
            yield frame(curve, repeat, number, x[kept], y[kept])
    yield frame("mean", np.nan, np.nan, _GRID, _mean(samples, on_grid))


def _caption(
    kind: _Kind, result: Record, samples: dict[Any, list[_Sample]], pooling: _Pooling | None
) -> str:
    info, fewest = result.info, min(map(len, samples.values()))
    subject = f"class {info.positive!r}" if info.task == "binary" else "each class against the rest"
    words = f"{kind.title} curves for {subject}" + ", with one score per group" * info.per_group
    if is_external(result):
        words += "."
    elif pooling:
        words += (
            f". Each repeat's scores are pooled, {pooling.value}. That ranks different models' "
            "scores together, and tends to understate."
        )
    else:
        by_size = " by size" * (info.aggregate == "weighted")
        words += f": computed within each outer split, then averaged{by_size}."
        if fewest < len(result.outer.splits):
            words += " Splits that lack the class, or scores for it, are left out."
    if len(samples) == 1 and fewest > _CURVES_KEPT:
        words += f" The first {_CURVES_KEPT} of {fewest:,} are drawn singly."
    if info.task != "binary" and len(samples) < len(info.classes):
        words += f" The {len(samples)} commonest of the {len(info.classes)} classes are shown."
    if kind is _ROC or len(samples) == 1:
        words += " The dashed line is chance."
    return words


def _draw(
    kind: _Kind, table: pd.DataFrame, chance: dict[Any, Any], each: str, only: str, axes: Axes
) -> None:
    alone = len(chance) == 1
    steps = "default" if kind is _ROC else "steps-pre"
    classes = table.groupby("class", sort=False)
    names = marks.labels(chance, 14)
    for colour, label, (_, own) in zip(marks.PALETTE, names, classes, strict=False):
        singles = own[own["curve"] != "mean"].groupby(SPLIT, dropna=False)
        for index, (_, one) in enumerate(singles if alone and len(singles) > 1 else ()):
            [line] = axes.plot(one[kind.x], one[kind.y], colour, linewidth=0.7, drawstyle=steps)
            line.set(alpha=0.6 * marks.faint(len(singles)), label=None if index else each)
        mean = own[own["curve"] == "mean"]
        x, y = np.r_[0, mean[kind.x]], np.r_[0 if kind is _ROC else np.nan, mean[kind.y]]
        name = "Mean" if len(singles) > 1 else only
        axes.plot(x, y, colour, linewidth=2, label=name if alone else label)
    if kind is _ROC or alone:
        ends = [0, 1] if kind is _ROC else [*chance.values()] * 2
        axes.plot([0, 1], ends, "--", color=GREY, linewidth=0.9)
    x_name, y_name = (name.replace("_", " ").capitalize() for name in (kind.x, kind.y))
    axes.set(xlabel=x_name, ylabel=y_name, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
