"""The report's section on decision curves."""

import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.calibration.probabilities import net_benefits, why_no_calibration
from nestfold.analyses.net_benefit.curves import charts_with_comparators, mean_curve, own_charts
from nestfold.drawing import Section, Standing
from nestfold.drawing.phrases import percent
from nestfold.results import Record

_ROUNDING = 1e-9


def sections(result: Record) -> list[Section]:
    if why_no_calibration(result):
        return []
    benefits, several = net_benefits(result), result.info.task == "multiclass"
    words = (
        f"Net benefit counts true positives per {result.info.unit}, less false positives weighted "
        "by the odds of "
        "the threshold. It assumes that the outcome is as common in these data as where the model "
        "will be used."
    )
    methods = "Net benefit was compared with treating all and treating none by decision curves"
    methods += ", from Kaplan-Meier estimates among the treated" * (not result.info.classes)
    return [
        Section(
            "Net benefit",
            [words] if several else [_range_words(mean_curve(benefits)), words],
            [*charts_with_comparators(result), *own_charts(result, benefits)],
            methods=f"{methods}.",
            standing=Standing.SEQUEL if several else Standing.QUESTION,
        )
    ]


def _range_words(curve: pd.DataFrame) -> str:
    gain = curve["net_benefit"] - curve["treat_all"].clip(lower=0)
    helps, harms = gain > _ROUNDING, gain < -_ROUNDING
    words = (
        f"Of the thresholds from 1% to 99%, the model did better than both treating all and "
        f"treating none at {helps.sum()}, and worse than one of them at {harms.sum()}."
    )
    if helps.any():
        longest = max(
            (own for _, own in curve["threshold"][helps].groupby((~helps).cumsum())), key=len
        )
        words += (
            f" The longest better stretch was {percent(longest.min())} to {percent(longest.max())}."
        )
    return f"{words} This has no interval, and only thresholds that would be acted on matter."


ANALYSIS = Analysis(sections=sections)
