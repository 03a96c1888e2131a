"""What each interval is called, what it is of, and where it fails."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IntervalMethod:
    title: str
    source: str
    target: str
    limits: str


_AVERAGE = "the average performance of this procedure over fresh samples of {size}"
_INDEPENDENT = "It assumes independent rows or groups, and heavy-tailed losses make it too narrow."

METHODS = {
    "corrected_t": IntervalMethod(
        "corrected t",
        "the corrected resampled t of Nadeau and Bengio",
        _AVERAGE.format(size="the outer training size"),
        f"Its allowance for overlapping training sets is a heuristic. {_INDEPENDENT}",
    ),
    "bates": IntervalMethod(
        "Bates",
        "the method of Bates, Hastie and Tibshirani",
        "the performance of this procedure when trained on all the rows",
        "It has its own unstratified folds and extrapolates to the full size, so its centre is "
        f"not the estimate. {_INDEPENDENT}",
    ),
    "conservative_z": IntervalMethod(
        "conservative z",
        "the conservative z of Nadeau and Bengio",
        _AVERAGE.format(size="90% of this size"),
        "It has its own random splits, so its centre is not the estimate. It takes its spread "
        f"from halves of the data, and tends to be wide. {_INDEPENDENT}",
    ),
    "bbc": IntervalMethod(
        "BBC-CV",
        "bootstrap bias-corrected cross-validation (Tsamardinos and others)",
        "the pooled performance of the candidate that plain cross-validation would choose",
        "It is an alternative to the nested estimate, for use as a cross-check. It is slightly "
        "pessimistic, and ignores how refitting varies.",
    ),
    "wald": IntervalMethod(
        "Wald",
        "the cross-validation Wald interval of Bayle and others",
        "the average performance of the models fitted in the first repeat's outer folds",
        "It holds only for large samples and stable procedures, and is often too narrow.",
    ),
}
