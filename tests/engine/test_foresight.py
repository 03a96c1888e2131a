"""A plan names the shortcuts that its run takes, and those that it declines."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nestfold as nf
from tests.helpers import classification

NUMBERS, Y = classification()
X = pd.DataFrame(NUMBERS[:, :2], columns=["a", "b"]).assign(
    many=[f"k{row % 20}" for row in range(len(Y))],
    few=np.arange(len(Y)) % 3,
    flag=NUMBERS[:, 2] > 0,
    gaps=pd.Series(np.resize(["u", "v", None], len(Y)), dtype=object),
)
HOT = OneHotEncoder(handle_unknown="ignore")
FILLED = make_pipeline(SimpleImputer(strategy="most_frequent"), StandardScaler())
LOGISTIC, RIDGE = (LogisticRegression(), "C"), (RidgeClassifier(), "alpha")
# A part beside the scaled numbers, its columns, the model, the level, and what is declined.
CASES = {
    "dense": (HOT, ["few"], RIDGE, "exact", set()),
    "sparse": (HOT, ["many"], RIDGE, "exact", {"ridge classifier"}),
    "sparse logistic": (HOT, ["many"], LOGISTIC, "exact", set()),
    "a path gives way": (HOT, ["many"], LOGISTIC, "all", {"logistic path"}),
    "objects": ("passthrough", ["few", "flag"], LOGISTIC, "exact", set()),
    "None": (HOT, ["gaps"], LOGISTIC, "exact", {"one-hot encoder"}),
    "integers": (FILLED, ["few"], LOGISTIC, "exact", {"simple imputer"}),
}


def uses(table):
    return set(zip(table["shortcut"], table["declined"], strict=True))


@pytest.mark.parametrize("case", CASES)
def test_the_plan_and_the_run_agree(case):
    part, columns, (model, setting), level, declined = CASES[case]
    prepare = make_column_transformer((StandardScaler(), ["a", "b"]), (part, columns))
    family = nf.grid(Pipeline([("by", prepare), ("m", model)]), {f"m__{setting}": [0.1, 3]})
    fast, plain = (
        nf.Procedure(family, metric="roc_auc", inner=2, shortcuts=one) for one in (level, "off")
    )
    result, expected = (nf.evaluate(one, X, Y, outer=2) for one in (fast, plain))
    found = uses(result.table("shortcuts"))
    assert found == uses(nf.plan(fast, X, Y, outer=2).shortcuts)
    assert {name for name, reason in found if reason} == declined
    assert (("logistic regression", "") in found) == (setting == "C")
    np.testing.assert_allclose(result.inner_scores["score"], expected.inner_scores["score"])
