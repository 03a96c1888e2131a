"""What besides selection could explain a result's gap."""

from collections.abc import Iterator

from nestfold.results.record import Record
from nestfold.wording import counted, number

SMALL_FOLD = 20  # rows
UNEVEN_FOLDS = 1.5  # the largest over the smallest
_DIFFERENT_MIX = 0.1


def gap_context(result: Record) -> Iterator[str]:
    info, folds = result.info, result.folds
    if result.inner is None:
        yield "The inner score is the estimator's own, from folds that nestfold did not draw."
        return
    if info.n_candidates == 1:
        yield "There was one candidate, so nothing was selected: this gap has other causes."
    else:
        spread = result.inner_scores.groupby(["repeat", "fold"])["score"].std().mean()
        yield (
            f"{counted(info.n_candidates, 'candidate')} were tried, and the best of many looks "
            f"better than it is. Their inner scores had a standard deviation of {number(spread)}."
        )
    if folds["inner_sd"].notna().any():
        yield (
            "A winner's score varied between its inner folds with a standard deviation of "
            f"{number(folds['inner_sd'].mean())}."
        )
    size = folds[["n_inner_train", "n_inner_test", "n_train", "n_test"]].mean()
    yield (
        "Inner models trained on about {:,.0f} rows and were scored on {:,.0f}; outer models on "
        "{:,.0f} and {:,.0f}. Fewer training rows move the gap by themselves.".format(*size)
    )
    smallest, largest = folds["n_test"].min(), folds["n_test"].max()
    if largest > UNEVEN_FOLDS * smallest:
        yield f"The outer folds are uneven, from {smallest:,} to {largest:,} rows."
    if smallest < SMALL_FOLD:
        yield f"Outer folds are as small as {counted(smallest, 'row')}, so gaps are noisy."
    yield from _class_mix(result)
    if (
        result.inner.scheme != result.outer.scheme
        or result.inner.stratified != result.outer.stratified
    ):
        yield (
            f"The designs differ: {result.inner.description} inside, "
            f"{result.outer.description} outside."
        )
    if info.aggregate == "pooled" and not info.metric.per_row:
        yield (
            f"Pooled {info.metric.label} is no mean of per-row losses. The inner score pools far "
            "more rows than one outer fold holds, which opens a gap even with no selection at all."
        )


def _class_mix(result: Record) -> Iterator[str]:
    if not result.info.classes or result.folds["n_test"].max() == 1:
        return
    by_split = result.predictions.groupby(["repeat", "fold"])["y_true"]
    shares = by_split.value_counts(normalize=True).unstack(fill_value=0.0)
    label = result.info.positive
    if label not in shares:
        label = (shares.max() - shares.min()).idxmax()
    low, high = shares[label].min(), shares[label].max()
    if high - low > _DIFFERENT_MIX:
        yield f"Class mix differs between outer folds: {label} makes up {low:.0%} to {high:.0%}."
