"""A batch that predicts the outcome."""

from nestfold.analyses.checks.evidence import Evidence, Finding, noted, passed, unchecked
from nestfold.analyses.checks.strength import FEWEST_ROWS
from nestfold.design.covariate_checks import Levels

_CHANCE = 0.01


def check(evidence: Evidence, batches: Levels) -> Finding:
    if evidence.data.n_rows < FEWEST_ROWS:
        return unchecked("There are too few rows to tell whether the batch predicts the outcome.")
    views = [
        evidence,
        *([evidence.on_events()] if evidence.data.outcome.type == "survival" else []),
    ]
    codes = batches.codes[evidence.rows]
    found = [view.explained_by(codes) for view in views if view.informative]
    share, chance = min(found, key=lambda pair: pair[1], default=(0.0, 1.0))
    if chance >= _CHANCE:
        return passed(f"The outcome does not differ by {batches.column!r} beyond chance.")
    return noted(
        f"The batch {batches.column!r} alone explains {share:.0%} of the outcome's variance. "
        "Correcting for it takes away real signal too, and whatever it leaves of the batch can "
        "pass for signal. Declare it as a confound as well, to test what the predictors add to it.",
        worrying=True,
    )
