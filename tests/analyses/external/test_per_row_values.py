"""External validation with confounds, groups that steps read, and labels that training lacked."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import nestfold as nf

_random = np.random.default_rng(0)
X, SITE = _random.normal(size=(60, 2)), np.arange(60) % 3 + 1
CONFOUNDS = pd.DataFrame({"age": _random.normal(60, 9, 60), "site": pd.Categorical(SITE)})
Y = X[:, 0] + 4 * (SITE == 2) + _random.normal(size=60)


def test_the_confounds_model_gets_the_confounds_and_never_the_predictors(tmp_path):
    extras = {"permutation": {"n_permutations": 0}}
    options = {"metric": "mse", "outer": 2, "extras": extras, "run_dir": tmp_path}
    nf.evaluate(Ridge(), X[:40], Y[:40], confounds=CONFOUNDS[:40], **options)
    model, new = nf.load_model(tmp_path), CONFOUNDS[40:]
    named, bare = (
        nf.validate(model, X[40:], Y[40:], confounds=one).table("comparators")
        for one in (new.iloc[:, ::-1], new.to_numpy(float))
    )
    pd.testing.assert_frame_equal(named, bare)
    assert "confounds were not given" in " ".join(str(nf.validate(model, X[40:], Y[40:])).split())


class AddsItsGroup(RegressorMixin, BaseEstimator):
    __metadata_request__predict = {"groups": True}  # noqa: RUF012

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X, groups=None):
        return X[:, 0] + 4 * (groups == 2)


@pytest.mark.parametrize("groups", [np.arange(60) % 12, np.full(60, 2)])
def test_a_step_gets_the_new_groups_as_they_were_given(groups):
    model = nf.Procedure(AddsItsGroup(), metric="mse", inner=2).fit(X, Y, groups=SITE)
    errors = X[:, 0] + 4 * (groups == 2) - Y
    assert nf.validate(model, X, Y, groups=groups).estimate == pytest.approx(np.mean(errors**2))


def test_labels_that_training_lacked_are_warned_of():
    ward = pd.DataFrame({"ward": np.array(["east", "west", "north"])[SITE - 1]})
    steps = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge())
    model = nf.Procedure(steps, metric="mse", inner=2).fit(ward, Y)
    assert "training lacked" not in str(nf.validate(model, ward, Y))
    words = " ".join(str(nf.validate(model, ward.replace("west", "W"), Y)).split())
    assert "training lacked, and whose effect is unknown: ward in 20 rows ('W')" in words


def test_a_metric_gets_the_values_that_it_requests_or_names_them():
    def cost(y, predicted, price):
        return np.mean(price * abs(y - predicted))

    with config_context(enable_metadata_routing=True):
        metric = make_scorer(cost, greater_is_better=False).set_score_request(price=True)
    model = nf.Procedure(Ridge(), metric=metric, inner=2).fit(X, Y, params={"price": SITE})
    found = nf.validate(model, X, np.r_[np.nan, Y[1:]], params={"price": SITE})
    assert found.estimate == pytest.approx(cost(Y[1:], model.predict(X[1:]), SITE[1:]))
    with pytest.raises(nf.NestfoldError, match="'cost' requests 'price'"):
        nf.validate(model, X, Y)


def test_a_class_that_the_new_rows_lack_is_named():
    model = nf.Procedure(LogisticRegression(), metric="balanced_accuracy", inner=2).fit(X, SITE)
    assert "No row has the class 3," in str(nf.validate(model, X[SITE < 3], SITE[SITE < 3]))


def test_shuffled_rows_keep_their_confounds(tmp_path):
    frame, extras = pd.DataFrame(X, columns=["a", "b"]), {"permutation": {"n_permutations": 0}}
    steps, order = make_pipeline(nf.RemoveConfounds(), Ridge()), np.arange(60)[::-1]
    options = {"metric": "mse", "outer": 2, "extras": extras, "run_dir": tmp_path}
    nf.evaluate(steps, frame.iloc[order], Y[order], confounds={"site": SITE[order]}, **options)
    found = [
        nf.validate(nf.load_model(tmp_path), frame.iloc[at], Y[at], confounds={"site": SITE[at]})
        for at in (order, np.sort(order))
    ]
    assert found[0].estimate == pytest.approx(found[1].estimate)
