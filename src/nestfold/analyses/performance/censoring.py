"""Marks the stored scores that release 0.1.0 weighed by the censoring of the wrong rows."""

from collections.abc import Iterator

from sklearn.model_selection import KFold

from nestfold.analyses.reading import data_without_predictors
from nestfold.design import Trait, resolve_metric
from nestfold.design.folds.chance import splits_by_chance, stands_in
from nestfold.drawing import Place, SummaryLine
from nestfold.results import Record


def outdated_weights(result: Record) -> Iterator[SummaryLine]:
    info = result.info
    if info.task != "survival" or info.versions.get("nestfold") != "0.1.0":
        return
    labels = [
        one.label
        for one in (info.metric, *info.also)
        if one.standard and Trait.WEIGHS_CENSORING in resolve_metric(one.standard, info.task).traits
    ]
    if labels and not _folds_are_random(result):
        words = (
            f"Do not report this run's {' or '.join(labels)}. Release 0.1.0 took censoring "
            "weights from the training rows, which is wrong for folds that are not random. Run it "
            "again in a new folder."
        )
        yield SummaryLine(Place.ESTIMATE, "Warning", words)


def _folds_are_random(result: Record) -> bool:
    """A user's splitter is not stored, so its folds are judged as unshuffled ones are."""
    data, outer = data_without_predictors(result), result.outer
    drawn = outer.scheme == "shuffled" or (
        outer.scheme == "given" and splits_by_chance(KFold(), data, outer.splits)
    )
    return drawn and all(stands_in(data, split.test, split) for split in outer.splits)
