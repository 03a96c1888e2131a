"""scikit-survival's Coxnet: one path passes through the penalty at which each member's ends."""

from copy import copy
from typing import Any

import numpy as np

from nestfold.arrays import Array, Estimator, Floats
from nestfold.shortcuts.base import Answers, DeclinedError
from nestfold.shortcuts.linear.paths import stops_early
from nestfold.shortcuts.loaded import ForLoadedModule

# Coxnet ends a path once four steps add under 0.1% to the deviance explained. This leaves a margin.
STEPS, LEAST_GAIN = 4, 0.005


class CoxnetPath(ForLoadedModule):
    name = "Cox elastic-net path"
    guarantee = "tolerance"
    library = "sksurv.linear_model"
    class_names = ("CoxnetSurvivalAnalysis",)
    varies = frozenset({"alpha_min_ratio"})
    options = """alpha_min_ratio alphas copy_X fit_baseline_model l1_ratio max_iter n_alphas
        normalize penalty_factor tol verbose"""
    cost = (1.2, 0.05)

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        if estimator.alphas is not None:
            return "the penalties are given"
        ratio = estimator.alpha_min_ratio
        if ratio == "auto" or ratio >= 1 or estimator.n_alphas < 2:
            return "no path down to a stated alpha_min_ratio"
        if estimator.tol > type(estimator)().tol:  # scores would depend on the warm start
            return f"tol={estimator.tol}"
        return super().declines(estimator) or stops_early(estimator, 100_000)

    def solve(self, y: Array) -> Answers:
        if self.fold.methods != {"predict"}:
            raise DeclinedError("survival curves")
        train, test = self.fold.dense()

        def fitted(**settings: Any) -> Estimator:
            model = copy(self.first).set_params(fit_baseline_model=False, copy_X=True, **settings)
            return model.fit(train, y)

        strongest = fitted(n_alphas=2, alpha_min_ratio=0.9).alphas_[0]
        ratios = [member.alpha_min_ratio for member in self.members]
        ladders = strongest * np.geomspace(1, ratios, self.first.n_alphas, axis=1)
        # The longest ladder's steps keep each start as warm as in a member's own fit.
        path = fitted(alphas=np.union1d(ladders[np.argmin(ratios)], ladders[:, -1])[::-1])
        risks = [
            path.predict(test, alpha=ladder[-1])
            if _runs_to_its_end(ladder, path)
            else fitted(alpha_min_ratio=ratio).predict(test)
            for ratio, ladder in zip(ratios, ladders, strict=True)
        ]
        return self.answers({"predict": np.stack(risks)})


def _runs_to_its_end(ladder: Floats, path: Estimator) -> bool:
    """Whether the path reached this ladder's foot, and a fit down the ladder would too."""
    explained = np.interp(-np.log(ladder), -np.log(path.alphas_), path.deviance_ratio_)[1:-1]
    gains = explained[:-STEPS] < (1 - LEAST_GAIN) * explained[STEPS:]
    return bool(ladder[-1] in path.alphas_ and gains.all() and (explained > 0).all())
