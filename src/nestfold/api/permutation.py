"""A permutation test of a whole procedure."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from nestfold.analyses.permutation.significance import PermutationTest
from nestfold.api.evaluation import evaluate
from nestfold.arrays import Matrix
from nestfold.design.settings import Shortcuts


def permutation_test(
    procedure: Any,
    X: Matrix,
    y: Any,
    *,
    n_permutations: int = 999,
    shuffle: str = "auto",
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    confounds: Any = None,
    stratify: Any = None,
    outer: Any = None,
    repeats: int = 1,
    metric: Any = None,
    shortcuts: Shortcuts | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    time_limit: float | None = None,
    run_dir: str | PathLike[str] | None = None,
    progress: bool | None = None,
) -> PermutationTest:
    """Test whether a procedure predicts better than it does on shuffled outcomes.

    Every permutation repeats the whole nested evaluation. This is
    `evaluate` with the extra "permutation", and the arguments not listed here are the same.
    With `confounds` it tests whether X adds to them. Rows in time order are refused.

    Parameters
    ----------
    n_permutations : int
        Fix it beforehand. The p-value cannot fall below 1 / (n_permutations + 1).
    shuffle : {"auto", "within_groups", "equal_groups", "any_groups"}
        With groups, "auto" shuffles within each where outcomes vary there. Otherwise it shuffles
        between whole groups: those of equal size, unless that allows under 1,000 shuffles.

    Returns
    -------
    PermutationTest
        Has `p_value`, `table` and the `result` on the real outcomes, and prints as prose.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> permutation_test(Ridge(), X, y, metric="r2", n_permutations=9).p_value
    0.1
    """
    arguments = dict(locals())  # so that none can be left behind
    own = {name: arguments.pop(name) for name in ("n_permutations", "shuffle")}
    return PermutationTest(evaluate(**arguments, extras={"permutation": own}))
