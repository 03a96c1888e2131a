"""A preset with its options, and the family of candidates that it gives for a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from nestfold.arrays import Array, Estimator, Matrix
from nestfold.data import OutcomeType, matrix
from nestfold.design import Family, grid
from nestfold.design.families import Calibration, Unsized
from nestfold.errors import NestfoldError, Option, check_choice, listing
from nestfold.estimators.combat import ComBat
from nestfold.estimators.confounds import FORMS, RemoveConfounds
from nestfold.estimators.forced import ForcingFilter
from nestfold.presets import spectra, survival
from nestfold.presets.catalogue import SPECTRA, find_preset, maker_of
from nestfold.presets.forced import forced_width, forcing_first
from nestfold.presets.preprocessing import preprocessing, text_columns
from nestfold.presets.recipe import Shape

Size = int | Literal["all"]
ADJUSTMENTS = ("none", *FORMS)
_SCORES = {"regression": f_regression, "survival": survival.cox_scores}


@dataclass(frozen=True)
class Preset(Unsized):
    """What `preset` gives. Its grid is settled once the table and the folds are known."""

    name: str
    filter: Sequence[Size] = ()
    keep: Sequence[Any] = ()
    adjust: Sequence[str] = ()
    batch: bool = False
    columns: Sequence[Any] | None = None
    thresholds: Sequence[float] | None = None
    calibrate: Calibration | None = None

    def sized(
        self, X: Matrix, task: OutcomeType, rows: int, weights: Array | None, probabilities: bool
    ) -> Family:
        frame = _as_frame(X, self.columns)
        if self.name == SPECTRA:
            maker_of(SPECTRA, task)
            spectra.check_spectrum(frame, self.keep)
        if not all(isinstance(name, str) for name in frame.columns):
            frame = frame.set_axis(range(frame.shape[1]), axis=1)  # steps take these for positions
        forced = [frame.columns[at] for at in self._kept(X)]
        family = self._family(frame, Shape.of(frame, task, rows, weights), forced)
        model = family.estimator[-1]
        lacks = get_tags(model).estimator_type == "classifier" and not hasattr(
            model, "predict_proba"
        )
        needed = probabilities or self.thresholds
        calibrate = self.calibrate or ("sigmoid" if lacks and needed else None)
        if calibrate and (self.batch or set(self.adjust) - {"none"}):
            raise NestfoldError(
                f"The preset {self.name!r} would be calibrated to give probabilities, and "
                "calibration cannot pass on batches or confounds.",
                "Use 'logistic', or another preset that gives probabilities by itself.",
            )
        return replace(
            family, columns=self.columns, thresholds=self.thresholds, calibrate=calibrate
        )

    def _kept(self, X: Matrix) -> list[int]:
        """The positions of `keep` among the family's own columns."""
        kept = dict(zip(matrix.column_positions(X, self.keep), self.keep, strict=True))
        if not self.columns:
            return list(kept)
        own = matrix.column_positions(X, self.columns)
        if outside := [name for at, name in kept.items() if at not in own]:
            raise NestfoldError(
                (Option("keep"), f" names {listing(outside)}, outside the preset's columns."),
                "Name the same in both.",
            )
        return [own.index(at) for at in kept]

    def _family(self, frame: pd.DataFrame, shape: Shape, forced: list[Any]) -> Family:
        maker, n_forced = maker_of(self.name, shape.task), forced_width(frame[forced])
        steps, choices = self._preparation(frame, shape, forced)
        if n_forced >= shape.rows:
            raise NestfoldError(
                (
                    Option("keep"),
                    f" takes {n_forced:,} coefficients, too many for {shape.rows:,} training rows.",
                ),
                "Name fewer columns, or merge their categories.",
            )
        others = Shape.of(frame.drop(columns=forced), shape.task, shape.rows) if forced else shape
        sizes, grids = _filter_sizes(self.filter, others.width), []
        simpler: dict[str, Any] = dict(choices)
        if self.filter:
            score = _SCORES.get(shape.task, f_classif)
            chooser = ForcingFilter(score, n_forced=n_forced) if forced else SelectKBest(score)
            steps.append(("filter", chooser))
            simpler["filter__k"] = sizes
        for size in sizes:
            left = replace(shape, forced=n_forced)
            if size != "all":
                left = replace(left, columns=min(size, shape.columns), width=size + n_forced)
            recipe = maker(left)
            # Simplest first, since a tie goes to the first.
            settings = {
                f"model__{parameter}": sorted(values, reverse=way == "high")
                for parameter, (way, values) in recipe.tuned.items()
            }
            grids.append(choices | settings | ({"filter__k": [size]} if self.filter else {}))
        simpler |= {f"model__{parameter}": way for parameter, (way, _) in recipe.tuned.items()}
        pipeline = Pipeline([*steps, ("model", recipe.model)])
        return grid(pipeline, grids if self.filter else grids[0], simpler=simpler)

    def _preparation(
        self, frame: pd.DataFrame, shape: Shape, forced: list[Any]
    ) -> tuple[list[tuple[str, Estimator]], dict[str, list[Any]]]:
        """The steps before any filter, and the alternatives for those that the folds choose."""
        (_, encode), (_, scale) = preprocessing([one for one in shape.text if one not in forced])
        if len(forced) == frame.shape[1]:
            raise NestfoldError(
                (Option("keep"), " names every predictor, which leaves none to select or shrink."),
                "Leave it out, or name fewer.",
            )
        choices = {"encode": [forcing_first(encode, frame[forced]) if forced else encode]}
        if self.name == SPECTRA:
            choices |= spectra.spectral_choices(shape.width)
        if self.batch:
            measured = frame.shape[1] - len({*shape.text, *forced})  # which come last
            if not measured:
                raise NestfoldError(
                    "ComBat has no numeric predictor to correct.", "Leave out the batch."
                )
            choices["combat"] = [ComBat(columns=slice(-measured, None))]
        if forms := [one for one in ADJUSTMENTS if one in self.adjust]:
            choices["adjust"] = [
                spectra.SKIPPED if form == "none" else RemoveConfounds(form)  # type: ignore[arg-type]
                for form in forms
            ]
        if self.name != SPECTRA:  # whose points share a unit, and whose noise scaling would raise
            choices["scale"] = [scale]
        steps = [(name, own[0]) for name, own in choices.items()]
        return steps, {name: own for name, own in choices.items() if len(own) > 1}


def _as_frame(X: Matrix, columns: Sequence[Any] | None) -> pd.DataFrame:
    """The columns that a family gets."""
    if hasattr(X, "tocsr") or len(X.shape) != 2:
        raise NestfoldError("A preset needs a dense table.", "Pass an array or a data frame.")
    part = matrix.take_columns(X, columns and matrix.column_positions(X, columns))
    frame = matrix.as_pandas(part) if matrix.is_frame(part) else pd.DataFrame(part).infer_objects()
    for name in text_columns(frame):
        if any(gap is pd.NA for gap in frame[name][frame[name].isna()]):
            raise NestfoldError(
                f"The text column {name!r} marks gaps with pd.NA, which scikit-learn cannot code.",
                'Convert it with astype("str").',
            )
    return frame


def _filter_sizes(asked: Sequence[Size], width: int) -> list[Size]:
    counts = sorted({size for size in asked if size != "all" and size < width})
    return [*counts, "all"] if not asked or len(counts) < len(set(asked)) else [*counts]


def adjustments(given: Any) -> list[str]:
    """True stands for "linear"."""
    forms = ["linear"] * given if isinstance(given, bool) else _listed(given)
    for form in forms:
        check_choice("adjustment", form, ADJUSTMENTS)
    return forms


def _listed(given: Any) -> list[Any]:
    return [given] if np.isscalar(given) else [] if given is None else list(given)


def preset(
    name: str,
    *,
    filter: Sequence[Size] | Size = (),
    keep: Sequence[Any] = (),
    adjust: bool | str | Sequence[str] = False,
    batch: bool = False,
    columns: Sequence[Any] | None = None,
    thresholds: Sequence[float] | None = None,
    calibrate: Calibration | None = None,
) -> Preset:
    """One of the command's presets, as candidates for a `Procedure`.

    It imputes, encodes and scales inside the folds, and sizes its grid to the table. With the same
    metric and `shortcuts="all"`, it gives the command's numbers. The metric tells the task.

    Parameters
    ----------
    name : str
        "ridge", "lasso", "elastic_net", "logistic", "pls", "spectra", "svm", "knn", "forest",
        "boosting", "cox" or "coxnet".
    filter : list of int or "all"
        The numbers of columns for a univariate filter to keep.
    keep : list
        Columns that pass the filter, and that a linear, logistic or Cox model does not penalise.
    adjust : bool, {"linear", "spline", "none"} or a list of these
        Remove the `confounds` from the predictors. The inner folds choose among several.
    batch : bool
        Correct the numeric predictors by ComBat, for `params={"batch": labels}`.
    columns, thresholds, calibrate : optional
        As for `grid`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from nestfold import Procedure
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> Procedure(preset("ridge"), metric="rmse").fit(X, y).selected_.split(":")[0]
    'ridge'
    """
    sizes = _listed(filter)
    if not all(k == "all" or (np.issubdtype(type(k), np.integer) and k > 0) for k in sizes):
        raise NestfoldError(f"filter={filter!r} is not a list of sizes.", 'Give counts, or "all".')
    if not isinstance(batch, bool):
        raise NestfoldError(
            "batch says only whether to correct.",
            'Give True, and pass params={"batch": labels} with the data.',
        )
    steps = tuple(sizes), tuple(dict.fromkeys(_listed(keep))), tuple(adjustments(adjust)), batch
    columns = None if columns is None else _listed(columns)
    return Preset(find_preset(str(name)), *steps, columns, thresholds, calibrate)
