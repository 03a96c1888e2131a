"""Refuses, before any fit, a request that cannot be met and values that nothing requests."""

from collections.abc import Iterable, Sequence

from sklearn.utils.metadata_routing import process_routing

from nestfold.data import CONFOUNDS, GROUPS, STRATIFY, TIME, WEIGHT, Dataset
from nestfold.design import requests as routing
from nestfold.design.candidates import Candidate
from nestfold.design.correction import Correction
from nestfold.design.folds import FoldSpec
from nestfold.design.requests import APPLYING, FITTING, refuse_unmet, requests_of
from nestfold.design.scoring import Scoring
from nestfold.design.steps import Step
from nestfold.errors import NestfoldError, listing
from nestfold.wording import one_line


def check_requests(
    data: Dataset,
    candidates: Sequence[Candidate],
    scorings: Sequence[Scoring],
    folds: Iterable[FoldSpec],
) -> set[str]:
    """Gives the names of the values that are put to use."""
    used = {GROUPS, TIME, WEIGHT, CONFOUNDS, STRATIFY}
    for spec in folds:
        used |= requests_of(spec.given, ["split"]).names(["split"])
    for scoring in scorings:
        used |= (names := {name for _, name in scoring.metric.requests})
        refuse_unmet(names, data.metadata, f"The scorer {scoring.metric.name!r}")
        if names and (scoring.per_group or scoring.metric.response == "model"):
            raise NestfoldError(
                f"The scorer {scoring.metric.name!r} requests {listing(names)}, which cannot "
                f"reach {'group votes' if scoring.per_group else 'one that calls the model'}.",
                "Score each row's prediction or probability, or withdraw the request.",
            )
    calls_model = any(scoring.metric.response == "model" for scoring in scorings)
    placed = {
        (step, any(before.resamples for before in one.steps[:place])): one
        for one in candidates
        for place, step in enumerate(one.steps)
        if not step.flat or data.metadata or isinstance(step.estimator, Correction)
    }
    for (step, resampled), candidate in placed.items():
        addressed = set(step.addressed(data.metadata).values())
        used |= step.requests.names() | addressed
        refuse_unmet(step.requests.names(), data.metadata, candidate.place_of(step))
        if obstacle := _obstacle(step, data, addressed, resampled, calls_model):
            raise NestfoldError(f"{candidate.place_of(step)} {obstacle[0]}.", obstacle[1])
    return used


def refuse_unused(data: Dataset, used: set[str]) -> None:
    if unused := [name for name in data.metadata if name not in used]:
        raise NestfoldError(
            f"params holds {listing(unused)}, which no step, scorer or splitter requests.",
            f"Request it, as in set_fit_request({unused[0].rpartition('__')[2]}=True), or name its "
            "step, as in 'step__argument'.",
        )


def _obstacle(
    step: Step, data: Dataset, addressed: set[str], resampled: bool, calls_model: bool
) -> tuple[str, str] | None:
    """Why the values would not reach all that request them, and the remedy."""
    requests, absent = step.requests, {WEIGHT} - data.metadata.keys()
    if resampled and (names := (requests.names((*FITTING, "transform")) | addressed) - absent):
        return (
            f"needs {listing(names)}, which cannot follow rows through a sampler",
            "Put that step before the sampler.",
        )
    meant = {name for name in data.metadata if step.name and name.startswith(f"{step.name}__")}
    if names := meant - addressed - requests.names():
        return (
            f"has no argument in `fit` for {listing(names)}",
            "Correct the name, or put this estimator in a family whose step has another name.",
        )
    if step.resamples and addressed:
        return (
            f"is a sampler, so it gets {listing(addressed)} only on request",
            "Request the values with set_fit_resample_request, and pass them under that name.",
        )
    to_fit, later = step.fit_wants(data.metadata), requests.wanted.get("transform", {})
    if names := {key for key, name in later.items() if to_fit.get(key, name) != name}:
        return (
            f"would get different values as {listing(names)} to fit and to transform",
            "Request the same values for both, or give the two arguments different names.",
        )
    if calls_model and (names := requests.names(APPLYING) - absent):
        return (
            f"needs {listing(names)} to predict, but the scorer calls the model with X alone",
            "Use a named metric, or nestfold.metric(...).",
        )
    reached = requests.names() | addressed | absent | ({WEIGHT} if step.takes_weight else set())
    reached |= {GROUPS, TIME} if step.takes_structure else set()
    applied = APPLYING if hasattr(step.estimator, "predict") else ["transform"]
    for part in step.parts:
        own, kind = requests_of(part), type(part).__name__
        unapplied = own.names(applied) - requests.names(APPLYING) - absent
        if names := own.names() - reached or unapplied:
            when = " to predict" if names <= reached else ""
            return (
                f"does not hand {listing(names)} on to its {kind}, which requests it{when}",
                "Make that part a step of the pipeline itself, or withdraw the request.",
            )
        if own.names(["transform"]) - absent and routing.forgets_transform_requests(part):
            return (
                f"would call fit_transform of its {kind}, which passes nothing on to transform",
                f"Give {kind} a fit_transform that does, or make it a step of the pipeline itself.",
            )
    try:
        for method in requests.wanted if requests.relays else ():
            process_routing(step.estimator, method, **requests.arguments(data.metadata, method))
    except (TypeError, ValueError) as error:
        return "cannot route what its parts request", one_line(str(error), 600)
    return None
