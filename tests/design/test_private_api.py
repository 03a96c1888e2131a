"""If a library renames a private attribute that nestfold reads, the result is an error."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn import metrics as sk
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

import nestfold as nf
from nestfold.design import private_api
from tests.helpers import regression, ridge

X, Y = regression()


@pytest.mark.parametrize("name", ["_score_func", "_sign", "_kwargs", "_response_method"])
def test_a_scorer_that_cannot_be_read(name):
    scorer = sk.make_scorer(sk.mean_squared_error, greater_is_better=False)
    vars(scorer)["_renamed"] = vars(scorer).pop(name)
    for procedure in (GridSearchCV(Ridge(), {"alpha": [1, 10]}, scoring=scorer), ridge(scorer)):
        with pytest.raises(nf.NestfoldError, match="a scorer's function and direction"):
            nf.plan(procedure, X, Y)


@pytest.mark.parametrize(
    ("owner", "name", "replacement"),
    [
        (BaseEstimator, "_validate_params", None),
        (StandardScaler, "_parameter_constraints", None),
        (StandardScaler, "set_output", lambda self, transform: self),
        (StandardScaler, "set_fit_request", lambda self, sample_weight: self),
    ],
)
def test_a_setting_that_is_kept_elsewhere(monkeypatch, owner, name, replacement):
    if replacement:
        monkeypatch.setattr(owner, name, replacement)
    else:
        monkeypatch.delattr(owner, name)
    with pytest.raises(nf.NestfoldError, match="where nestfold cannot read it"):
        nf.plan(ridge(), X, Y)


def test_a_survival_model_that_no_longer_says_what_it_predicts(monkeypatch):
    model = pytest.importorskip("sksurv.linear_model").IPCRidge
    monkeypatch.delattr(model, "_predict_risk_score")
    y = np.array([(True, time) for time in np.exp(Y)], [("event", bool), ("time", float)])
    with pytest.raises(nf.NestfoldError, match="risks or times"):
        nf.plan(model(), X, y)


def test_the_private_attributes_of_scikit_learn_are_still_there():
    parts = private_api.scorer_parts(sk.get_scorer("neg_log_loss"))
    assert (parts.function, parts.higher_is_better) == (sk.log_loss, False)
    assert parts.methods == ("predict_proba",)
    assert "'C'" in private_api.parameter_fault(LogisticRegression(C=-1))
    assert private_api.parameter_fault(LogisticRegression()) is None
    assert private_api.output_container(StandardScaler().set_output(transform="pandas")) == "pandas"
    with config_context(enable_metadata_routing=True):
        assert private_api.weight_request(Ridge().set_fit_request(sample_weight=False)) is False
