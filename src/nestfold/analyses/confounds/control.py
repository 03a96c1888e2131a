"""Reruns the procedure on shuffled predictors, where any skill must come from its corrections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nestfold.analyses.base import Extra
from nestfold.analyses.jackknife import difference_figure, jackknife
from nestfold.arrays import Estimator
from nestfold.data import take_rows
from nestfold.design import Candidate, Design, is_chain, signed_gap
from nestfold.design.baseline import baseline_responses
from nestfold.design.correction import Correction
from nestfold.engine import Beside, OuterScores, Refitted, Runner, cross_validate
from nestfold.errors import NestfoldError
from nestfold.results import Schema, Tables
from nestfold.wording import one_line

CONTROL = Schema("shuffled_control", "estimate baseline lead low high leaks failure")
# What cannot read a confound back from the fine structure of a column's residuals.
_LINEAR_MODULES = """sklearn.linear_model sklearn.cross_decomposition sklearn.feature_selection
    sklearn.impute sklearn.compose sksurv.linear_model nestfold.estimators nestfold.presets"""
_LINEAR_CLASSES = """LinearDiscriminantAnalysis LinearSVC LinearSVR MaxAbsScaler MinMaxScaler PCA
    RobustScaler StandardScaler TruncatedSVD"""


def needs_control(candidate: Candidate) -> bool:
    """Whether something that is not known to be linear comes after a correction."""
    parts = [part for step in candidate.steps for part in (step.estimator, *step.parts)]
    first = next((at for at, part in enumerate(parts) if isinstance(part, Correction)), len(parts))
    return not all(map(_is_linear, parts[first:]))


def _is_linear(part: Estimator) -> bool:
    kind = type(part)
    known = kind.__module__.startswith("sklearn.") and kind.__name__ in _LINEAR_CLASSES.split()
    return known or is_chain(part) or kind.__module__.startswith(tuple(_LINEAR_MODULES.split()))


@dataclass(frozen=True)
class ShuffledControl(Extra):
    name = CONTROL.name
    title = "Shuffled control"

    shuffled: Design

    @classmethod
    def of(cls, design: Design) -> "ShuffledControl":
        order = np.random.default_rng([design.spec.seed, *b"control"]).permutation(
            design.data.n_rows
        )
        data = replace(design.data, X=take_rows(design.data.X, order))
        splits = tuple(split.on(data) for split in design.splits)
        return cls(replace(design, data=data, splits=splits))

    @property
    def options(self) -> dict[str, object]:
        return {}

    @property
    def designs(self) -> Mapping[str, Design]:
        return {self.name: self.shuffled}

    def fits(self, design: Design) -> int:
        return design.n_fits

    def evaluations(self, design: Design) -> float:
        """Plans reckon the other `designs` by themselves."""
        return 0

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        scoring, data, metric = (
            design.procedure.scoring,
            design.data,
            design.procedure.scoring.metric,
        )
        try:
            rerun = cross_validate(Beside(runner, self.name), self.shuffled.splits)
        except NestfoldError as error:
            return {CONTROL: CONTROL.of(*[[np.nan]] * 5, [False], [one_line(str(error), 600)])}
        scores = OuterScores.of(data, scoring, rerun)
        baseline = replace(scores, responses=baseline_responses(data, metric, design.outer))
        ours, theirs = (jackknife(one, design.outer) for one in (scores, baseline))
        lead = difference_figure(ours.less(theirs, metric.direction), metric)[0]
        leaks = lead.low > 0
        if np.isnan(lead.low):  # as in time order
            leaks = bool(
                (signed_gap(scores.by_split, baseline.by_split, metric.direction) > 0).all()
            )
        figures = ours.estimate, theirs.estimate, lead.estimate, lead.low, lead.high, leaks, ""
        return {CONTROL: CONTROL.of(*([one] for one in figures))}
