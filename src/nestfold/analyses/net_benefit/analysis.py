"""The report's section on decision curves."""

import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.calibration.probabilities import net_benefits, why_no_calibration
from nestfold.analyses.net_benefit.curves import charts_with_comparators, mean_curve, own_charts
from nestfold.drawing import Section, Standing
from nestfold.drawing.phrases import percent
from nestfold.results import Record

_LEAST_GAIN = 0.001  # one true positive in a thousand cases


def sections(result: Record) -> list[Section]:
    if why_no_calibration(result):
        return []
    benefits, several = net_benefits(result), result.info.task == "multiclass"
    words = (
        "Net benefit counts true positives per case, less false positives weighted by the odds of "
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
    helps = curve["net_benefit"] > curve["treat_all"].clip(lower=0) + _LEAST_GAIN
    rivals = "both treating all and treating none"
    if not helps.any():
        return f"At no threshold did the model do better than {rivals}."
    stretches = curve["threshold"][helps].groupby((~helps).cumsum())
    longest = max((own for _, own in stretches), key=len)
    ends = " to ".join(dict.fromkeys(map(percent, (longest.min(), longest.max()))))
    return (
        f"The model did better than {rivals} at thresholds of {ends}"
        + ", and at some others" * (len(stretches) > 1)
        + ". That range has no interval, and only the thresholds that would be acted on matter."
    )


ANALYSIS = Analysis(sections=sections)
