"""The gap of a result, and what besides selection could explain it."""

from collections.abc import Iterator

from nestfold.analyses.gap.description import PARTS, Gap
from nestfold.analyses.gap.fits import GAP_SPLIT
from nestfold.analyses.reading import SPLIT, check_result, fold_sizes, held_out_units
from nestfold.results import Record
from nestfold.wording import counted, number

SMALL_FOLD = 20  # rows, or groups with a vote each
UNEVEN_FOLDS = 1.5  # the largest over the smallest
_DIFFERENT_MIX = 0.1
_SIZES = ["n_inner_train", "n_inner_test", "n_train", "n_test"]


def gap(result: Record) -> Gap:
    """The inner-outer gap of a result. Print it to read it in words."""
    check_result(result, "gap needs a result, not")
    folds, unavailable = result.folds, ""
    reasons = folds["gap_unavailable"][folds["gap_unavailable"] != ""]
    if count := len(reasons):
        which = "every split" if count == len(folds) else f"{count} of {len(folds)} splits"
        unavailable = f"The gap is unavailable for {which}: {reasons.iloc[0]}."
    columns = [*SPLIT, "selected", "inner_score", "outer_score", "gap", *_SIZES, "gap_unavailable"]
    table = folds[columns]
    if GAP_SPLIT.name in result.table_names:
        table = table.join(result.table(GAP_SPLIT.name)[PARTS])
    return Gap(table, result.info.metric, tuple(_context(result)), unavailable, _weighting(result))


def _weighting(result: Record) -> str:
    info, plain = result.info, result.folds.dropna(subset="gap")["outer_score"].mean()
    if info.aggregate == "mean" or number(plain) == number(result.estimate):
        return ""
    how = "weights them by size"
    if info.aggregate == "pooled" and not info.metric.per_row:
        how = f"pools their {info.unit}s"
    elif "sample_weight" in info.fingerprints:
        how = "weights them by their summed weights"
    return f"That is a plain mean of splits, while the estimate, {number(result.estimate)}, {how}."


def _context(result: Record) -> Iterator[str]:
    info, folds = result.info, result.folds
    if result.inner is None:
        yield "The inner score is the estimator's own, from folds that nestfold did not draw."
        return
    if info.n_candidates == 1:
        yield "There was one candidate, so nothing was selected: this gap has other causes."
    else:
        spread = result.inner_scores.groupby(SPLIT)["score"].std().mean()
        yield (
            f"{counted(info.n_candidates, 'candidate')} were tried, and the best of many looks "
            f"better than it is. Their inner scores had a standard deviation of {number(spread)}."
        )
    if folds["inner_sd"].notna().any():
        yield (
            "A winner's score varied between its inner folds with a standard deviation of "
            f"{number(folds['inner_sd'].mean())}."
        )
    size = folds[_SIZES].mean()
    yield (
        "Inner models trained on about {:,.0f} rows and were scored on {:,.0f}; outer models on "
        "{:,.0f} and {:,.0f}. Fewer training rows move the gap by themselves.".format(*size)
    )
    smallest, largest = fold_sizes(result).agg(["min", "max"])
    if largest > UNEVEN_FOLDS * smallest:
        unlike = ", which differs from the estimate's weighting" * (info.aggregate != "mean")
        yield (
            f"The outer folds are uneven, from {smallest:,} to {largest:,} {info.unit}s. Each "
            f"counts the same in the gap's plain mean{unlike}."
        )
    if smallest < SMALL_FOLD:
        yield f"Outer folds are as small as {counted(smallest, info.unit)}, so gaps are noisy."
    yield from _class_mix(result)
    inner, outer = result.inner, result.outer
    if (inner.scheme, inner.stratified) != (outer.scheme, outer.stratified):
        yield f"The designs differ: {inner.description} inside, {outer.description} outside."
    if info.aggregate == "pooled" and not info.metric.per_row:
        yield (
            f"Pooled {info.metric.label} is no mean of per-row losses. The inner score pools far "
            "more rows than one outer fold holds, which opens a gap even with no selection at all."
        )


def _class_mix(result: Record) -> Iterator[str]:
    if not result.info.classes or fold_sizes(result).max() == 1:
        return
    weights = held_out_units(result).groupby([*SPLIT, "y_true"])["weight"].sum()
    shares = (weights / weights.groupby(SPLIT).transform("sum")).unstack(fill_value=0.0)
    label = result.info.positive
    if label not in shares:
        label = (shares.max() - shares.min()).idxmax()
    low, high = shares[label].min(), shares[label].max()
    if high - low > _DIFFERENT_MIX:
        yield f"Class mix differs between outer folds: {label} makes up {low:.0%} to {high:.0%}."
