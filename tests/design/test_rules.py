import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold

import nestfold as nf
from tests.helpers import Lookup, note, regression

ALPHAS = np.logspace(-2, 3, 25)


@pytest.mark.parametrize("aggregate", ["mean", "pooled"])
@pytest.mark.parametrize("seed", range(4))
def test_one_standard_error_follows_caret_and_glmnet(aggregate, seed):
    X, y = regression(43, seed=seed)
    search = GridSearchCV(Ridge(), {"alpha": ALPHAS}, cv=KFold(4), scoring="neg_mean_squared_error")
    losses = -np.array(
        [search.fit(X, y).cv_results_["split0_test_score"]]
        + [search.cv_results_[f"split{k}_test_score"] for k in (1, 2, 3)]
    )
    sizes = np.array([11, 11, 11, 10]) if aggregate == "pooled" else np.ones(4)
    means = sizes @ losses / sizes.sum()
    best = means.argmin()
    error = np.sqrt(sizes @ (losses[:, best] - means[best]) ** 2 / sizes.sum() / 3)
    family = nf.grid(Ridge(), {"alpha": ALPHAS}, simpler={"alpha": "high"})
    procedure = nf.Procedure(
        family, metric="mse", inner=KFold(4), rule="one_se", aggregate=aggregate
    )
    chosen = procedure.fit(X, y).params_["alpha"]
    assert chosen == ALPHAS[means <= means[best] + error].max() > ALPHAS[best]


def test_earlier_families_are_simpler_and_listed_values_give_an_order():
    X, y = regression()
    families = {
        "simple": nf.grid(Ridge(), {"alpha": [3, 5, 4]}, simpler={"alpha": [4, 3, 5]}),
        "rich": Ridge(alpha=1),
    }
    procedure = nf.Procedure(families, metric="r2", rule="one_se")
    assert procedure.fit(X, y).selected_ == "simple: alpha=4"


def test_your_own_rule_chooses_and_the_gap_uses_its_choice():
    family = nf.grid(Ridge(), {"alpha": [1, 1000]})
    procedure = nf.Procedure(family, metric="mse", rule=lambda table: table["score"].idxmax())
    result = nf.evaluate(procedure, *regression())
    assert set(result.folds["selected"]) == {"Ridge: alpha=1000"}
    worst = result.inner_scores.groupby("fold")["score"].max()
    assert result.folds["inner_score"].tolist() == worst.tolist()


@pytest.mark.parametrize("columns", [[0, 1], [1, 0]])
def test_rounding_does_not_break_a_tie(columns):
    assert np.mean([0.3, 0.2, 0.1]) != np.mean([0.1, 0.2, 0.3])
    X, y = np.array([[0.3, 0.1], [0.2, 0.2], [0.1, 0.3], [1, 1]]), np.array([0, 0, 0, 1.0])
    procedure = nf.Procedure(nf.grid(Lookup(), {"column": columns}), metric="mae", inner=KFold(3))
    result = nf.evaluate(procedure, X, y, outer=[([0, 1, 2], [3])])
    assert result.inner_scores["score"].nunique() == 2
    assert result.folds.loc[0, ["selected", "n_tied"]].tolist() == [
        f"Lookup: column={columns[0]}",
        2,
    ]
    assert "first declared" in note(result, "tie")
