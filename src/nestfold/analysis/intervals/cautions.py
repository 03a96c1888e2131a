"""Signs, in a result itself, that an interval or a test will be too sure."""

from collections.abc import Iterator

from nestfold.analysis.intervals.held_out import HeldOut

FEWEST_GROUPS = 20


def cautions(held: HeldOut) -> Iterator[str]:
    groups = held.result.info.n_groups
    if groups and groups < FEWEST_GROUPS:
        yield f"There are only {groups} groups."


def hidden_shares(held: HeldOut) -> Iterator[str]:
    if held.stratified and held.class_effects is None:
        shares = "the share of events" if held.result.info.task == "survival" else "class shares"
        yield (
            f"Stratified folds hide the variation in {shares}. If {held.result.info.metric.label} "
            "depends on that, give outer an unstratified splitter, such as RepeatedKFold."
        )
