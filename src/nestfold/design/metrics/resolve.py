"""From a name, a scikit-learn scorer or a user's function to a Metric."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Literal

from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from nestfold.data import WEIGHT, OutcomeType
from nestfold.design.metrics import base, foreign, horizon, labels, ranking, regression, survival
from nestfold.design.metrics.base import Direction, Metric, Response, Trait
from nestfold.design.private_api import ScorerParts, scorer_parts, weight_request
from nestfold.design.requests import parameters_of, requests_of
from nestfold.errors import NestfoldError, check_choice, suggest

BUILT_IN: dict[str, Metric] = {
    known.name: replace(known, standard=known.name)
    for module in (regression, labels, ranking, survival, horizon)
    for known in module.METRICS
}
_ALIASES = {
    "mse": "mean_squared_error",
    "rmse": "root_mean_squared_error",
    "mae": "mean_absolute_error",
    "mcc": "matthews_corrcoef",
    "sensitivity": "recall",
    "brier": "brier_score",
    "auc": "roc_auc",
}
_BASELINES = {"mean": Trait.NONE, "median": Trait.MEDIAN_BASELINE}
_RESPONSES: dict[tuple[str, ...], Response] = {
    ("predict",): "prediction",
    ("predict_proba",): "proba",
    ("decision_function", "predict_proba"): "score",
}


def metric(
    function: Callable[..., float],
    *,
    direction: Direction,
    response: Literal["prediction", "proba", "score"] = "prediction",
    name: str | None = None,
    units: str = "",
    baseline: Literal["mean", "median"] | None = None,
) -> Metric:
    """Make a metric from your own function.

    Parameters
    ----------
    function : callable
        ``function(y_true, response)``. Weighted data also pass it ``sample_weight``.
    direction : {"higher", "lower"}
        Which way is better.
    response : {"prediction", "proba", "score"}
        What the function is given: predictions, probabilities, or decision scores where a model has
        them and probabilities otherwise. With two classes the last two are the positive class's.
    name, units : str, optional
        Shown in the output.
    baseline : {"mean", "median"}, optional
        What the baseline of a numeric outcome predicts. The median suits absolute errors, and is
        the default for those of scikit-learn.

    Examples
    --------
    >>> metric(lambda y, predicted: abs(y - predicted).max(), direction="lower", name="worst error")
    Metric('worst error', direction='lower')
    """
    check_direction(direction)
    check_choice("response", response, _RESPONSES.values())
    made = _calling(*foreign.unwrapped(function, {}), direction, response, scorer=False)
    if baseline is not None:
        check_choice("baseline", baseline, _BASELINES)
        made = replace(made, traits=made.traits & ~Trait.MEDIAN_BASELINE | _BASELINES[baseline])
    return replace(made, name=name or made.name, label=name or made.label, units=units)


def is_built_in(found: Metric) -> bool:
    return any(found.compute == known.compute for known in BUILT_IN.values())


def check_direction(direction: object) -> None:
    if direction not in ("higher", "lower"):
        raise NestfoldError(
            f"Unknown direction {direction!r}.", 'Say which is better: "higher" or "lower".'
        )


def resolve_metric(given: Any, task: OutcomeType | None = None) -> Metric:
    """Find the metric, and fit it to the task where one is known."""
    if isinstance(given, Metric):
        found = given
    elif isinstance(given, str):
        found = _by_name(given)
    elif parts := scorer_parts(given):
        found = _from_scorer(parts, given)
        if weight_request(given, "score") is False:
            found = replace(found, takes_weights=False)
    elif callable(given) and _required_arguments(given) >= 3:
        found = model_scorer(given)
    else:
        raise NestfoldError(
            f"The metric {_name_of(given)} does not say whether higher or lower is better.",
            'Pass a name such as "roc_auc", or nestfold.metric(function, direction="lower").',
        )
    return found if task is None else _for_task(found, task)


def further_metrics(given: Any) -> list[Any]:
    """The `also` argument as a list: from nothing, one metric, several, or a dict by name."""
    if isinstance(given, Mapping):
        return [
            one if name == one else replace(resolve_metric(one), name=str(name), label=str(name))
            for name, one in given.items()
        ]
    if isinstance(given, Sequence) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def of_numbered_classes(scoring: Any) -> Metric:
    """A scorer for numbers, applied to the numbers that name the classes, as with grades."""
    parts = scorer_parts(get_scorer(scoring))
    assert parts
    call = foreign.FunctionCall(parts.function, "prediction", parts.options, "last class")
    facts: dict[str, Any] = {"per_row": None, "undefined": labels.needs_two_classes, "standard": ""}
    return replace(resolve_metric(scoring), compute=call, tasks=base.CLASSIFICATION, **facts)


def calling_the_model(given: Any) -> Metric:
    """The metric, which calls `predict` itself if it is a scorer around the user's function."""
    found = resolve_metric(given)
    call: Any = found.compute
    if not foreign.scores_predictions(call):
        return found
    return replace(found, compute=make_scorer(call.function, **call.options), response="model")


def model_scorer(scorer: Callable[..., Any]) -> Metric:
    """A metric from ``scorer(model, X, y)``, for which higher is better by convention."""
    name = _name_of(scorer)
    weighs = WEIGHT in parameters_of(scorer)
    return Metric(name, name, "higher", scorer, response="model", takes_weights=weighs)


def _for_task(found: Metric, task: OutcomeType) -> Metric:
    if task == "regression" and found.caveat:  # a regressor's predictions are scores already
        traits = foreign.TRAITS.get(getattr(found.compute, "function", None), Trait.NONE)
        facts: dict[str, Any] = {
            "undefined": regression.needs_spread,
            "needs_positive": False,
            "caveat": "",
        }
        return replace(found, tasks=frozenset({task}), traits=traits, **facts)
    if task == "multiclass" and foreign.may_take_many_classes(found.compute):
        free: dict[str, Any] = {"needs_positive": False, "stated_positive": None}
        return replace(found, tasks=frozenset({task}), undefined=labels.needs_two_classes, **free)
    if task not in found.tasks:
        suitable = ", ".join(name for name, known in BUILT_IN.items() if task in known.tasks)
        raise NestfoldError(
            f"The metric {found.name!r} does not apply to a {task} target.",
            f"Choose one that does: {suitable}.",
        )
    if task == "multiclass" and found == BUILT_IN["roc_auc"]:
        return BUILT_IN["roc_auc_ovr"]
    if task == "multiclass" and found.compute is ranking.roc_auc:  # as the user has set it up
        kept = {name: getattr(found, name) for name in ("name", "label", "takes_weights")}
        return replace(BUILT_IN["roc_auc_ovr"], **kept)
    if task == "multiclass" and found.per_row is ranking.brier:
        return replace(found, high=2.0)
    return found


def _by_name(given: str) -> Metric:
    name = given.removeprefix("neg_")
    name = _ALIASES.get(name, name)
    found = BUILT_IN.get(name)
    if found is None and name in _scorers():
        found = _from_scorer(_scorers()[name], None)
        found = replace(found, name=name, label=name.replace("_", " "), standard=name)
    if found is None or (given.startswith("neg_") and found.direction == "higher"):
        known = dict.fromkeys([*BUILT_IN, *_scorers()])
        raise NestfoldError(f"Unknown metric {given!r}.", suggest(given, known))
    return found


@cache
def _scorers() -> dict[str, ScorerParts]:
    parts = {name: scorer_parts(get_scorer(name)) for name in get_scorer_names()}
    return {name.removeprefix("neg_"): part for name, part in parts.items() if part}


def _from_scorer(parts: ScorerParts, scorer: Any) -> Metric:
    function, options = foreign.unwrapped(parts.function, parts.options)
    parts = replace(parts, function=function, options=options)
    direction: Direction = "higher" if parts.higher_is_better else "lower"
    response = _RESPONSES.get(parts.methods)
    wanted = requests_of(scorer, ["score"]).wanted.get("score", {})
    requests = tuple(pair for pair in sorted(wanted.items()) if pair != (WEIGHT, WEIGHT))
    for name, standard in _scorers().items():
        built_in = name in BUILT_IN and response == BUILT_IN[name].response
        if built_in and not requests and _effective(standard) == _effective(parts):
            return replace(BUILT_IN[name], stated_positive=options.get("pos_label"))
    made = _calling(function, options, direction, response or "score", scorer=True)
    if response is None:
        unsigned = foreign.UnsignedScorer(scorer, 1 if parts.higher_is_better else -1)
        made = replace(made, compute=unsigned, response="model", needs_positive=False)
    return replace(made, requests=requests)


def _effective(parts: ScorerParts) -> tuple[Any, ...]:
    options = foreign.telling_options(parts.function, parts.options)
    return parts.function, parts.higher_is_better, options


def _calling(
    function: Callable[..., Any],
    options: dict[str, Any],
    direction: Direction,
    response: Response,
    *,
    scorer: bool,
) -> Metric:
    """A metric that calls `function`, with what is known of it if it is scikit-learn's."""
    name = _name_of(function)
    relative = next((key for key, one in _scorers().items() if one.function is function), "")
    standard = _scorers().get(relative)
    if standard and standard.higher_is_better != (direction == "higher"):
        raise NestfoldError(
            f"This metric treats a {direction} {name} as better, "
            "so it would select the worst candidate.",
            f"Use metric={relative!r}, or state the other direction "
            f"(greater_is_better={standard.higher_is_better} in make_scorer).",
        )
    reads = foreign.reading(function, response, options, scorer=scorer)
    of_scores = reads == "positive class" and response != "prediction"
    made = Metric(
        name,
        name,
        direction,
        foreign.FunctionCall(
            function, response, options, reads, scorer and not foreign.is_scikit_learns(function)
        ),
        response,
        base.EVERY_TASK if response == "prediction" else base.CLASSIFICATION,
        needs_positive=of_scores or reads in ("pos_label", "indicator"),
        stated_positive=options.get("pos_label") if reads == "pos_label" else None,
        takes_weights=WEIGHT in parameters_of(function),
    )
    made = foreign.with_what_is_known(made, function, options)
    if standard and response == "prediction" and standard.methods != ("predict",):
        caveat = f"This scorer gives {name} predicted labels, not scores or probabilities."
        made = replace(made, caveat=f"{caveat} Use metric={relative!r} unless you mean that.")
    if like := BUILT_IN.get(relative):
        if like.tasks == {"regression"} and response != "prediction":  # as the Brier score is
            return replace(made, tasks=frozenset({"binary"}))
        whole = like.needs_positive and not made.needs_positive
        return replace(
            made,
            undefined=labels.needs_two_classes if whole else like.undefined,
            tasks=base.CLASSIFICATION if whole else like.tasks,
            needs_positive=made.needs_positive and like.needs_positive,
        )
    if made.needs_positive and response == "prediction":
        return replace(made, undefined=labels.needs_positive_rows, tasks=frozenset({"binary"}))
    return made


def _name_of(function: Any) -> str:
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return "score" if name == "<lambda>" else str(name)


def _required_arguments(function: Callable[..., Any]) -> int:
    parameters = parameters_of(function).values()
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
