"""What a permutation test found."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nestfold.analyses.permutation import power
from nestfold.analyses.permutation.conditional import CELLS, RESIDUALS, SWAPS
from nestfold.analyses.permutation.shuffles import SHUFFLE_WORDS
from nestfold.arrays import Floats
from nestfold.design import Direction, Note, signed_gap
from nestfold.drawing.phrases import p_words
from nestfold.drawing.prose import prose
from nestfold.results import Record, Schema
from nestfold.wording import counted, number

PERMUTATIONS = Schema("permutation", "permutation score redraws failure")
WITHIN_FOLDS = "within_folds"
GIVEN = "given"
_OPTIONAL = f"{WITHIN_FOLDS} {GIVEN} confounds n_moving"
PERMUTATION_TEST = Schema(
    "permutation_test", f"p_value as_good shuffle labellings {_OPTIONAL}", optional=_OPTIONAL
)
_TIE = 1e-12  # relative

_ASSUMPTIONS = {
    "rows": "It assumes that the rows are independent.",
    "within_groups": "It asks whether the predictors tell outcomes apart within a group, and "
    "cannot see signal that lies between groups only.",
    "equal_groups": "It assumes that the groups are independent.",
    "any_groups": "It assumes that the groups are independent, and that a group's size is "
    "unrelated to its outcome.",
}


_MODEL = "cubic splines, with pairwise products where the rows allowed"
# What was done, and what that assumes.
_GIVEN = {
    CELLS: (
        "only where the confounds were the same",
        "That needs no model of the confounds.",
    ),
    RESIDUALS: (
        f"as residuals of a regression on the confounds ({_MODEL}; Freedman and Lane)",
        "It assumes that this regression captures how the confounds move the outcome, and that its "
        "residuals have the same spread throughout.",
    ),
    SWAPS: (
        f"by swaps with the odds given by a model of the confounds ({_MODEL}; Berrett and others)",
        "It assumes that this logistic or Cox model captures how the confounds move the outcome.",
    ),
}


def verdict(result: Record) -> str:
    """Of a test given the confounds."""
    test = result.table(PERMUTATION_TEST.name).iloc[0]
    beyond = f"tell more of the outcome than {test['confounds']} alone"
    if test["p_value"] <= power.LEVEL:
        return f"The predictors {beyond}."
    if 1 / (len(result.table(PERMUTATIONS.name)) + 1) > power.LEVEL:
        return f"Too few runs were made to show whether the predictors {beyond}."
    return f"There is no evidence that the predictors {beyond}."


def as_good(observed: float, scores: Floats, direction: Direction) -> int:
    """How many scores match or beat the observed one. Ties and failures count against it."""
    lead = signed_gap(observed, scores, direction)
    return int(np.sum(~(lead > _TIE * abs(observed))))


@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest:
    """Whether a procedure predicts better than on shuffled outcomes. Print it to read it.

    Attributes
    ----------
    p_value : float
    table : DataFrame
        A row per permutation, with its `score`, or the cause of its `failure`.
    result : Result
        The evaluation on the real outcomes. Its report includes this test.
    """

    result: Record

    @property
    def p_value(self) -> float:
        return float(self.result.table(PERMUTATION_TEST.name)["p_value"].iloc[0])

    @property
    def table(self) -> pd.DataFrame:
        return self.result.table(PERMUTATIONS.name)

    def __repr__(self) -> str:
        return prose(paragraphs(self.result))


def cautions(result: Record) -> list[Note]:
    """From the tables alone, so a test that was stored without them gets them too."""
    table, estimate = result.table(PERMUTATIONS.name), result.estimate
    test = result.table(PERMUTATION_TEST.name).iloc[0]
    if GIVEN in test:
        weak = [*power.conditional_notes(test["n_moving"], result.info.n_rows, test["labellings"])]
    else:
        name = "auto" if test["shuffle"] == "rows" else test["shuffle"]
        weak = [*power.shuffle_notes(power.outcomes_of(result), name)]
    n_tied = 0 if weak else int(((table["score"] - estimate).abs() <= _TIE * abs(estimate)).sum())
    return [*weak, *power.score_notes(table, n_tied, result.info.metric.label)]


def headline(result: Record) -> str:
    test, table = result.table(PERMUTATION_TEST.name).iloc[0], result.table(PERMUTATIONS.name)
    how = SHUFFLE_WORDS[test["shuffle"]] + ", keeping their tie to the confounds," * (GIVEN in test)
    words = (
        f"{p_words(test['p_value'])}: {test['as_good']:,} of {counted(len(table), 'run')} with "
        f"outcomes shuffled {how} scored as well as the real one."
    )
    words = f"{verdict(result)} {words}" if GIVEN in test else words
    if not test["as_good"]:
        words += " No smaller p is possible with this many."
    if 1 / (len(table) + 1) > power.LEVEL:
        words += f" It takes {round(1 / power.LEVEL) - 1} runs for p to reach {power.LEVEL}."
    failures = table["failure"][table["score"].isna()]
    if len(failures):
        words += (
            f" That count includes {counted(len(failures), 'run')} that failed, which makes p too "
            f"large. The first cause: {failures.iloc[0]}"
        )
    if test["labellings"] <= len(table):
        words += (
            f" These data allow only {test['labellings']:,.0f} different shuffles, so p cannot "
            f"be expected below {1 / test['labellings']:.2g}."
        )
    return words


def paragraphs(result: Record) -> list[str]:
    scores, label = result.table(PERMUTATIONS.name)["score"], result.info.metric.label
    test = result.table(PERMUTATION_TEST.name).iloc[0]
    shuffle, kept = test["shuffle"], WITHIN_FOLDS in test
    folds = "kept every outcome in its outer fold" if kept else "drew its folds afresh"
    meaning = "on the outcome", ""
    if GIVEN in test:
        done, assumed = _GIVEN[test[GIVEN]]
        meaning = (
            "on the outcome beyond the confounds, as those were measured",
            f" Outcomes changed places {done}. {assumed} Rows or groups that lack a confound kept "
            "their outcomes. A confound that is undeclared, coarse or noisy can still be the "
            "cause.",
        )
    return [
        f"Permutation test: {headline(result)}",
        *(f"Warning: {note.message}" for note in cautions(result)),
        f"The real outcomes gave {label} {number(result.estimate)}, and the shuffled ones "
        f"{number(scores.mean())} on average, from {number(scores.min())} to "
        f"{number(scores.max())}. Each run {folds} and repeated all the selection.",
        f"A small p is evidence that the predictors carry some information {meaning[0]}. It does "
        f"not say how much, or that the model is useful. {_ASSUMPTIONS[shuffle]}{meaning[1]}",
    ]


def methods_words(result: Record) -> str:
    test, count = result.table(PERMUTATION_TEST.name).iloc[0], len(result.table(PERMUTATIONS.name))
    folds = "within each outer fold" if WITHIN_FOLDS in test else "drawing the folds afresh"
    subject, how = "Significance", SHUFFLE_WORDS[test["shuffle"]]
    if GIVEN in test:
        subject = f"Whether the predictors added to {test['confounds']}"
        how += f", {_GIVEN[test[GIVEN]][0]}"
    return (
        f"{subject} was assessed by {counted(count, 'permutation')} of the outcome "
        f"{how}, {folds} and repeating the whole "
        f"nested evaluation for each ({p_words(test['p_value'])})."
    )
