"""The procedure: everything that turns training rows into a predictor."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from nestfold.analyses.description.tables import described, digested
from nestfold.analyses.predictions import rows_table
from nestfold.arrays import Array, Estimator, Matrix
from nestfold.data import gather, matrix
from nestfold.design import Aggregate, Candidate, Family, check_fit_count, count_fits, nest_all_rows
from nestfold.design.abilities import will_offer
from nestfold.design.candidates import expand, named_families
from nestfold.design.families import Unsized
from nestfold.design.metrics import resolve_metric
from nestfold.design.procedure import prepare
from nestfold.design.settings import ProcedureSettings, Shortcuts, UndefinedFolds
from nestfold.design.sizing import with_presets_sized
from nestfold.design.step_notes import procedure_notes
from nestfold.design.steps import kind_of
from nestfold.design.whole import column_names
from nestfold.engine import choose_final, make_job
from nestfold.engine.advice import with_advice
from nestfold.engine.final_model import fit_final
from nestfold.engine.model import Params
from nestfold.errors import NestfoldError
from nestfold.execution import make_executor
from nestfold.execution.coordinator import Coordinator
from nestfold.execution.progress import Progress
from nestfold.execution.task import contained
from nestfold.results import by_name
from nestfold.results.tables import ROWS
from nestfold.runs.notes import fit_notes
from nestfold.runs.tables import inner_table


def _offers(method: str) -> Callable[["Procedure"], bool]:
    def check(procedure: "Procedure") -> bool:
        if hasattr(procedure, "estimator_"):
            return hasattr(procedure.estimator_, method)
        return all(will_offer(c.steps[-1].estimator, method) for c in procedure._examples())

    return check


class Procedure(BaseEstimator):  # type: ignore[misc]
    """Select a candidate by inner cross-validation, and refit it on all the rows given.

    Pass it to `evaluate` to learn how well that predicts new data. `fit` gives the final model.

    Parameters
    ----------
    candidates : estimator, family or dict of these
        Families come from `preset`, `grid`, `random_search` and `optuna_search`. Ties, and the
        order of simplicity between families, follow the order given.
    metric : str, scorer or Metric
        Used at both levels. Values are never negated.
    inner : int, "loo", "shared" or splitter, optional
        A count (5 by default) follows the data: stratified, whole groups, forward in time.
        "shared" takes the other outer folds, so that each fit serves two outer splits.
    rule : "best", "one_se" or callable
        A callable gets a table of the eligible candidates, and returns one's label.
    aggregate : {"pooled", "mean", "weighted"}, optional
        How folds are combined at both levels. By default a per-row loss is pooled, and any other
        metric is the mean of folds.
    positive : label, optional
        The positive class. By default 1, True or "yes".
    per_group : bool
        Score one vote per group, its mean prediction or majority label, instead of each row.
    shortcuts : {"off", "exact", "all"}
        "exact" gives scikit-learn's numbers to rounding. "all" adds warm-started paths, which
        solve the same objective to the estimator's tolerance.
    seed : int
        Drives the inner folds, the searches, and every `random_state` left at None.
    n_jobs : int, optional
        Worker processes; -1 for all cores. Results do not depend on it.
    undefined_folds : {"refuse", "skip"}
        What becomes of a fold whose outcomes leave the metric undefined, as a centre without events
        does AUC. "skip" scores the other folds, at both levels, and names it.
    horizon : float, optional
        For survival: the time by which the probability of the event is predicted. It brings the
        metrics "auc_at_horizon" and "brier_at_horizon", calibration and net benefit.

    Attributes
    ----------
    selected_ : str
        The winner's label.
    estimator_ : estimator
        The winner, refitted. It takes its own predictor set only. XGBoost, and LightGBM with early
        stopping, know the classes as 0, 1, 2 and so on; `predict` gives the labels.
    params_ : dict
        The winner's settings, with its threshold if it has one.
    inner_scores_ : DataFrame
        A row per candidate. These scores chose the winner, and overstate its performance.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from nestfold import grid
    >>> procedure = Procedure(grid(Ridge(), {"alpha": [0.01, 100]}), metric="mean_squared_error")
    >>> procedure.fit(*load_diabetes(return_X_y=True)).selected_
    'Ridge: alpha=0.01'
    """

    # For one that release 0.1.0 pickled.
    undefined_folds: UndefinedFolds = "refuse"
    horizon: float | None = None

    def __init__(
        self,
        candidates: Estimator | Family | Unsized | Mapping[str, Estimator | Family | Unsized],
        *,
        metric: Any,
        inner: Any = None,
        rule: str | Callable[[pd.DataFrame], str] = "best",
        aggregate: Aggregate | None = None,
        positive: Any = None,
        per_group: bool = False,
        shortcuts: Shortcuts = "exact",
        seed: int = 0,
        n_jobs: int | None = None,
        undefined_folds: UndefinedFolds = "refuse",
        horizon: float | None = None,
    ) -> None:
        self.candidates = candidates
        self.metric = metric
        self.inner = inner
        self.rule = rule
        self.aggregate = aggregate
        self.positive = positive
        self.per_group = per_group
        self.shortcuts = shortcuts
        self.seed = seed
        self.n_jobs = n_jobs
        self.undefined_folds = undefined_folds
        self.horizon = horizon

    def fit(
        self,
        X: Matrix,
        y: Any,
        *,
        groups: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        params: Params = None,
        confounds: Any = None,
        stratify: Any = None,
    ) -> Self:
        """Select on these rows, and refit the winner on all of them."""
        known = {"confounds": confounds, "stratify": stratify}
        metadata = gather(params, groups=groups, time=time, sample_weight=sample_weight, **known)
        settings = with_presets_sized(self._settings(), X, y, metadata, None)
        data, procedure = prepare(settings, X, y, metadata)
        all_rows, job = nest_all_rows(data, procedure), make_job(data, procedure, 1)
        check_fit_count(count_fits(procedure, [all_rows]))
        executor = make_executor(job, self.n_jobs, None)
        with closing(Coordinator(job, executor, Progress(False))) as coordinator:
            [choice] = with_advice(coordinator, [all_rows], [choose_final(coordinator, all_rows)])
        with contained(job) as caught:
            self._model = fit_final(job, choice.candidate)
        choice.log.warnings.update(caught)
        for note in [*procedure_notes(data, procedure), *fit_notes([choice], [])]:
            if note.level == "warning" or note.code == "fit-warning":
                warnings.warn(note.message, stacklevel=2)
        validate_data(self, data.X, skip_check_array=True)
        self.selected_, self.params_ = choice.candidate.label, choice.candidate.settings
        self.estimator_, self.inner_scores_ = self._model.estimator, inner_table([choice])
        # What `validate` sets a new table beside.
        kept = described(data, procedure, whole=True) | digested(data, procedure, choice.candidate)
        self._training = column_names(y, metadata), by_name(kept | {ROWS: rows_table(data)})
        if data.outcome.classifies:
            self.classes_ = data.outcome.classes
        return self

    def predict(self, X: Matrix, *, params: Params = None, confounds: Any = None) -> Array:
        """Labels, values or risks from the final model, by its threshold if it has one."""
        X = self._checked(X)
        return self._model.predict(X, params=params, confounds=confounds)

    @available_if(_offers("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Matrix, *, params: Params = None, confounds: Any = None) -> Array:
        X = self._checked(X)
        return self._model.predict_proba(X, params=params, confounds=confounds)

    @available_if(_offers("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Matrix, *, params: Params = None, confounds: Any = None) -> Any:
        X = self._checked(X)
        return self._model.output("decision_function", X, gather(params, confounds=confounds))

    @available_if(_offers("predict_survival_function"))  # type: ignore[untyped-decorator]
    def predict_survival_function(
        self, X: Matrix, *, params: Params = None, confounds: Any = None
    ) -> Any:
        X = self._checked(X)
        return self._model.output(
            "predict_survival_function", X, gather(params, confounds=confounds)
        )

    @available_if(_offers("predict_survival_function"))  # type: ignore[untyped-decorator]
    def predict_event_proba(
        self,
        X: Matrix,
        horizon: float | None = None,
        *,
        params: Params = None,
        confounds: Any = None,
    ) -> Array:
        """The probability of the event by the procedure's horizon, or by another."""
        X = self._checked(X)
        return self._model.predict_event_proba(X, horizon, params=params, confounds=confounds)

    def score(
        self,
        X: Matrix,
        y: Any,
        sample_weight: Any = None,
        *,
        params: Params = None,
        confounds: Any = None,
    ) -> float:
        """Accuracy, R2 or unweighted Harrell's C, as scikit-learn expects, whatever the metric."""
        X = self._checked(X)
        return self._model.score(X, y, sample_weight, params=params, confounds=confounds)

    def _settings(self) -> ProcedureSettings:
        return ProcedureSettings(**{name: getattr(self, name) for name in _ARGUMENTS})

    def _checked(self, X: Matrix) -> Matrix:
        check_is_fitted(self)
        X = matrix.as_matrix(X)
        if len(X.shape) > 1:
            validate_data(self, X, reset=False, skip_check_array=True)
        return X

    def _examples(self) -> tuple[Candidate, ...]:
        with suppress(NestfoldError):  # `fit` reports it
            return expand(named_families(self.candidates), 0)[1]
        return ()

    def _implied_kind(self) -> str | None:
        """Of presets, which have no estimator until they meet the data."""
        with suppress(NestfoldError):
            tasks = resolve_metric(self.metric).tasks
            if tasks <= {"binary", "multiclass"} or tasks == {"regression"}:
                return "regression" if "regression" in tasks else "classification"
        return None

    def __sklearn_tags__(self) -> Any:
        tags, examples = super().__sklearn_tags__(), self._examples()
        tags.target_tags.required = True
        kind = kind_of(examples[0].steps[-1].estimator) if examples else self._implied_kind()
        if kind == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif kind == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        firsts = {c.steps[0].estimator for c in examples if c.steps[0].native}
        for name in ("sparse", "allow_nan", "pairwise"):
            answers = [getattr(get_tags(first).input_tags, name) for first in firsts]
            setattr(tags.input_tags, name, bool(answers) and all(answers))
        return tags


_ARGUMENTS = tuple(inspect.signature(Procedure).parameters)  # a subclass may have more
