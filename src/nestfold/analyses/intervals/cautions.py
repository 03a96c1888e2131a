"""Signs, in a result itself, that an interval or a test will be too sure.

The simulation study in validation/ measures coverage with and without them.
"""

from collections.abc import Iterator

import numpy as np

from nestfold.analyses.intervals.held_out import HeldOut
from nestfold.analyses.reading import held_out_units
from nestfold.analyses.tails import are_heavy, heavy_tails_words
from nestfold.arrays import Floats
from nestfold.data import STRATIFY
from nestfold.design import Trait
from nestfold.wording import counted

_FEWEST_UNITS, _FEWEST_OF_EQUAL_WEIGHT = 30, 20
_FEWEST_GROUPS_TO_REPEAT = 50
_FEWEST_OF_A_CLASS = 20
_FEWEST_MISRANKED = 5


def cautions(held: HeldOut) -> Iterator[str]:
    noun = "row" if held.result.info.n_groups is None else "group"
    scarce = _few_units(held, noun) or _rare_class(held, noun)
    return filter(None, [scarce or _nearly_perfect(held), _heavy_tails(held)])


def hidden_shares(held: HeldOut) -> Iterator[str]:
    if held.stratified and held.class_effects is None:
        shares = "the share of events" if held.result.info.task == "survival" else "class shares"
        yield (
            f"Stratified folds hide the variation in {shares}. If {held.result.info.metric.label} "
            "depends on that, give outer an unstratified splitter, such as RepeatedKFold."
        )
    if STRATIFY in held.result.info.fingerprints:
        yield (
            "Balanced folds hide any variation between the strata. Unless the study fixed their "
            "shares, choose the jackknife interval."
        )
    repeated = held.result.outer.n_repeats > 1
    if held.stratified and repeated and held.metric and Trait.FOLLOWS_SHARES in held.traits:
        yield (
            f"Repeats of stratified folds narrow it too much for {held.metric.label}, which "
            "depends on the class shares. One repeat is safer."
        )


def below_chance(held: HeldOut, high: float) -> Iterator[str]:
    if Trait.CHANCE_IS_FLOOR in held.traits and high < held.result.baseline:
        yield (
            "It lies wholly below chance. That is more often an accident of a sample without "
            "signal than a procedure that is worse than guessing."
        )


def pooled_ranks(held: HeldOut) -> Iterator[str]:
    info = held.result.info
    if info.aggregate == "pooled" and info.metric.pooling_understates:
        yield "Pooling biases the figure downward, and the interval does not allow for that."


def _few_units(held: HeldOut, noun: str) -> str:
    count, effective = len(np.unique(held.units[held.shares > 0])), held.effective_count()
    if count < _FEWEST_UNITS:
        return f"It rests on only {counted(count, noun)}."
    if effective < _FEWEST_OF_EQUAL_WEIGHT:
        return f"The {count:,} {noun}s weigh so unequally that they count as about {effective:.0f}."
    if noun == "group" and held.result.outer.n_repeats > 1 and count < _FEWEST_GROUPS_TO_REPEAT:
        return f"Repeats narrow it more than {count} groups can bear. One repeat is safer."
    return ""


def _rare_class(held: HeldOut, noun: str) -> str:
    """A metric that is no mean over all rows is only as sure as its scarcest class allows."""
    info = held.result.info
    if info.metric.per_row or info.task == "regression":
        return ""
    kinds = {place: f"class {label!r}" for place, label in enumerate(info.classes)}
    if held.traits & (Trait.POSITIVES_ONLY | Trait.NEGATIVES_ONLY):
        positive = info.classes.index(info.positive)
        scored = positive if Trait.POSITIVES_ONLY in held.traits else 1 - positive
        kinds = {scored: kinds[scored]}
    count, kind = min(
        (round(held.effective_count(held.strata == place)), kind)
        for place, kind in (kinds or {1: "an event"}).items()
    )
    if count >= _FEWEST_OF_A_CLASS:
        return ""
    about = "" if noun == "row" and "sample_weight" not in info.fingerprints else "about "
    return f"It rests on only {about}{counted(count, noun)} with {kind}."


def _nearly_perfect(held: HeldOut) -> str:
    if Trait.RANKS not in held.traits:
        return ""
    if (1 - held.result.estimate) * held.effective_count() >= _FEWEST_MISRANKED:
        return ""
    return "For a sample this size the ranking is nearly perfect, so few mistakes show its spread."


def _heavy_tails(held: HeldOut) -> str:
    losses, info = _losses(held), held.result.info
    if losses is None or not are_heavy(
        losses, held.effective_count(), of_classes=bool(info.classes)
    ):
        return ""
    return heavy_tails_words(info.unit)


def _losses(held: HeldOut) -> Floats | None:
    """A metric of a numeric outcome that has no loss for each row is judged by squared errors."""
    metric = held.metric
    if metric and metric.per_row and held.scored:
        truth, responses = held.scored
        is_loss = metric.direction == "lower"
        return metric.per_row(truth, responses)[0][truth.weight > 0] if is_loss else None
    if held.result.info.task != "regression":
        return None
    table = held_out_units(held.result)
    return np.asarray((table["y_true"] - table["y_pred"]) ** 2)
