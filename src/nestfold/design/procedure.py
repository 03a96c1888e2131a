"""A procedure's settings, checked against the data and ready to run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from nestfold.data import Dataset, ModelKind, is_survival, make_dataset
from nestfold.data.matrix import column_positions
from nestfold.design.abilities import will_offer
from nestfold.design.candidates import Candidate, expand, named_families
from nestfold.design.covariate_checks import Levels, levels_needed
from nestfold.design.families import CALIBRATE, Family
from nestfold.design.folds import FoldSpec
from nestfold.design.horizon import HORIZON, refuse_without_horizon, with_horizon
from nestfold.design.metrics import Metric, resolve_metric
from nestfold.design.metrics.base import refuse_signed
from nestfold.design.metrics.horizon import AUC, BRIER
from nestfold.design.positive import check_orientation, find_positive, with_own_positive
from nestfold.design.private_api import check_readers
from nestfold.design.request_checks import check_requests, refuse_unused
from nestfold.design.rules import Rule, resolve_rule
from nestfold.design.scoring import Scoring, make_scoring
from nestfold.design.settings import ProcedureSettings, Shortcuts
from nestfold.design.steps import kind_of, tags_of, tunes_itself
from nestfold.errors import InPython, Message, NestfoldError, Option

_METHODS = {
    "proba": ("predict_proba",),
    "score": ("decision_function", "predict_proba"),
    "survival": ("predict_survival_function",),
    "risk": ("predict_survival_function",),
}

_meaning = attrgetter("compute", "direction", "requests")


@dataclass(frozen=True)
class CheckedProcedure:
    families: Mapping[str, Family]
    candidates: tuple[Candidate, ...]  # those known in advance
    examples: tuple[Candidate, ...]  # the same, with a first trial of each adaptive family
    columns: Mapping[str, tuple[int, ...] | None]  # by family
    pairwise: bool  # X is a precomputed kernel or distance matrix
    scoring: Scoring
    also: tuple[Scoring, ...]
    rule: Rule
    inner: FoldSpec
    shortcuts: Shortcuts
    seed: int
    param_names: frozenset[str]  # of the per-row values at hand
    black_box: bool  # one self-tuning estimator, with no inner loop of ours
    shares_folds: bool = False  # the outer ones serve as inner folds, and `inner` for other rows
    levels: tuple[Levels, ...] = ()  # that its corrections must learn in every split

    @property
    def adaptive(self) -> dict[str, Family]:
        return {name: f for name, f in self.families.items() if f.search == "optuna"}

    @property
    def n_candidates(self) -> int:
        """How many candidates each selection tries."""
        tried = (
            f.trials * (1 if f.thresholds is None else len(f.thresholds))
            for f in self.adaptive.values()
        )
        return len(self.candidates) + sum(tried)


def prepare(
    settings: ProcedureSettings, X: Any, y: Any, metadata: Mapping[str, Any], *outer: FoldSpec
) -> tuple[Dataset, CheckedProcedure]:
    """Check a procedure against the data."""
    check_readers(survival=is_survival(y))
    main, families = resolve_metric(settings.metric), named_families(settings.candidates)
    candidates, examples = expand(families, int(settings.seed))
    data = with_horizon(make_dataset(X, y, _kind(examples, main, y), metadata), settings.horizon)
    procedure = _checked(settings, data, families, candidates, examples)
    refuse_unused(data, _requested(procedure, data, outer))
    return data, procedure


def prepare_another(settings: ProcedureSettings, data: Dataset) -> CheckedProcedure:
    """Check a second procedure against the same data, of which it need not use every part."""
    main, families = resolve_metric(settings.metric), named_families(settings.candidates)
    candidates, examples = expand(families, int(settings.seed))
    kind = _kind(examples, main, data.outcome.values)
    if (kind == "classification") != data.outcome.classifies:
        raise NestfoldError(
            f"{examples[0].label} is for {kind}, but the target is {data.outcome.type}.",
            "Use a model of the same kind as the procedure's.",
        )
    if settings.horizon not in (None, data.outcome.horizon):
        raise NestfoldError("Its horizon is not the procedure's.", ("Give both one ", HORIZON, "."))
    procedure = _checked(settings, data, families, candidates, examples)
    _requested(procedure, data, ())
    return procedure


def _requested(procedure: CheckedProcedure, data: Dataset, outer: Sequence[FoldSpec]) -> set[str]:
    scorings = procedure.scoring, *procedure.also
    return check_requests(data, procedure.examples, scorings, [procedure.inner, *outer])


def _checked(
    settings: ProcedureSettings,
    data: Dataset,
    families: Mapping[str, Family],
    candidates: tuple[Candidate, ...],
    examples: tuple[Candidate, ...],
) -> CheckedProcedure:
    scorings = make_scorings(data, settings)
    _check_abilities(examples, [scoring.metric for scoring in scorings], data)
    columns = {
        name: None if family.columns is None else column_positions(data.X, list(family.columns))
        for name, family in families.items()
    }
    return CheckedProcedure(
        families,
        candidates,
        examples,
        columns,
        _is_pairwise(examples, data, columns.values()),
        scorings[0],
        tuple(scorings[1:]),
        resolve_rule(settings.rule, examples),
        settings.inner_folds,
        settings.shortcuts,
        int(settings.seed),
        frozenset(data.metadata),
        settings.origin == "estimator"
        and any(tunes_itself(step.estimator) for step in examples[0].steps),
        settings.shares_folds,
        levels_needed(data, examples),
    )


def _kind(candidates: Sequence[Candidate], metric: Metric, y: Any) -> ModelKind:
    models = {type(c.steps[-1].estimator): c for c in candidates}
    kinds = {kind_of(c.steps[-1].estimator): c.label for c in models.values()}
    if {"classification", "regression"} <= kinds.keys():
        raise NestfoldError(
            f"The candidates mix a classifier ({kinds['classification']}) "
            f"with a regressor ({kinds['regression']}).",
            "One selection predicts one kind of target. Keep one kind.",
        )
    censored = [c for c in models.values() if c.steps[-1].library == "sksurv"]
    if censored and not is_survival(y):
        lack = InPython("y has no events and times.", "the target has no events.")
        build = "Build y with sksurv.util.Surv.from_arrays(event, time)."
        remedy = InPython(build, ("Name their column with ", Option("event"), "."))
        raise NestfoldError((f"{censored[0].label} is a survival model, but ", lack), remedy)
    if is_survival(y):
        if plain := [c for c in models.values() if c.steps[-1].native]:
            holds = f" holds events and times, but {plain[0].label} is not a survival model."
            cause = InPython("y", "The target"), holds
            raise NestfoldError(cause, "Use the models of scikit-survival.")
        return "survival"
    stated = next((kind for kind in kinds if kind), None)
    return stated or ("regression" if "regression" in metric.tasks else "classification")


def make_scorings(data: Dataset, settings: ProcedureSettings) -> list[Scoring]:
    """One for each distinct metric, the one that selects first."""
    metrics = [resolve_metric(one, data.outcome.type) for one in (settings.metric, *settings.also)]
    refuse_without_horizon(data, metrics)
    refuse_signed(metrics[0], "choose among candidates")
    for brought in () if data.outcome.horizon is None else (AUC, BRIER):
        if all(one.standard != brought.name for one in metrics):
            metrics.append(resolve_metric(brought.name))
    positive = find_positive(data.outcome, settings.positive, metrics)
    scorings: dict[str, Scoring] = {}
    for one in metrics:
        metric, own = with_own_positive(data.outcome, one, positive)
        check_orientation(data.outcome, metric, own)
        aggregate = settings.aggregate
        if scorings and aggregate == "pooled" and not metric.poolable:
            aggregate = None  # further metrics follow a stated aggregation only where they can
        skips = settings.undefined_folds == "skip"
        scoring = make_scoring(metric, data, aggregate, own, settings.per_group, skips)
        first = scorings.setdefault(metric.name, scoring).metric
        if _meaning(first) != _meaning(metric):
            raise NestfoldError(
                f"Two different metrics are named {metric.name!r}.",
                "Name them apart: give `also` as a dict of metrics by name.",
            )
    return list(scorings.values())


def _check_abilities(
    candidates: Sequence[Candidate], metrics: Sequence[Metric], data: Dataset
) -> None:
    if all(any(step.fault for step in c.steps) for c in candidates):
        fault = next(step.fault for step in candidates[0].steps if step.fault)
        raise NestfoldError(f"No candidate has valid settings. {fault}", "Correct that value.")
    if data.weight is not None and any(step.resamples for c in candidates for step in c.steps):
        raise NestfoldError(
            "Sample weights cannot follow rows through a sampler, which makes and drops rows.",
            "Use the weights or the sampler, not both.",
        )
    for candidate in {(c.steps[-1], c.family_name): c for c in candidates}.values():
        needs = [(metric.label, metric.response) for metric in metrics]
        if candidate.threshold is not None:
            needs.append(("A threshold", "proba"))
            if data.outcome.type != "binary" or metrics[0].response != "prediction":
                raise NestfoldError(
                    f"{metrics[0].label} on a {data.outcome.type} target cannot pick thresholds.",
                    "Thresholds need two classes and a metric of labels, such as f1.",
                )
        for user, response in needs:
            check_response(candidate, response, user, "Choose another metric or model.")


def check_response(candidate: Candidate, response: str, user: Message, remedy: str) -> None:
    methods = _METHODS.get(response, ("predict",))
    model, of_curves = candidate.steps[-1].estimator, response in ("survival", "risk")
    if not any(will_offer(model, name) for name in methods):
        raise NestfoldError(
            (user, f" needs {' or '.join(methods)}, which {candidate.label} lacks."),
            remedy if of_curves else (remedy, " ", CALIBRATE),
        )
    if of_curves and getattr(model, "fit_baseline_model", True) is False:
        raise NestfoldError(
            (user, f" needs survival curves, which {candidate.label} is not set to give."),
            "Set its fit_baseline_model to true.",
        )


def _is_pairwise(candidates: Sequence[Candidate], data: Dataset, columns: Iterable[Any]) -> bool:
    firsts = {candidate.steps[0] for candidate in candidates}
    answers = {tags_of(step.estimator).input_tags.pairwise for step in firsts}
    square = data.n_features == data.n_rows and all(own is None for own in columns)
    if True in answers and (len(answers) > 1 or not square):
        raise NestfoldError(
            "A candidate takes a precomputed kernel, but X is not square, "
            "or columns are chosen, or other candidates take features.",
            "Pass the kernel between all rows, and only candidates that take it.",
        )
    return True in answers
