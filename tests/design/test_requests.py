"""Per-row values reach those that want them and no others, or the user is told."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import PredefinedSplit
from sklearn.utils.metadata_routing import MetadataRequest

import nestfold as nf
from tests.helpers import note, regression, ridge

X, Y = regression()
BATCH, WEIGHT = np.arange(60) % 3, np.linspace(1, 9, 60)


class BatchMean(RegressorMixin, BaseEstimator):
    """Predicts the mean outcome of the first batch."""

    def fit(self, X, y, batch, sample_weight=None):
        self.mean_ = y[batch == 0].mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def costly(y, predicted, cost):
    return np.mean(cost * (y - predicted) ** 2)


def cost_scorer(name):
    with config_context(enable_metadata_routing=True):
        return make_scorer(costly, greater_is_better=False).set_score_request(cost=name)


def test_a_wrapper_that_relays_no_weights_is_noted():
    with config_context(enable_metadata_routing=True):
        vote = VotingRegressor([("a", BatchMean().set_fit_request(batch=True)), ("b", Ridge())])
    result = nf.evaluate(vote, X, Y, metric="mse", sample_weight=WEIGHT, params={"batch": BATCH})
    assert "only on request" in note(result, "fitted-without-weights")


def test_a_bare_wrapper_is_not_handed_the_values_of_a_scorer():
    plain, wrapped = (
        nf.evaluate(model, X, Y, metric=cost_scorer(True), params={"cost": WEIGHT}).estimate
        for model in (Ridge(), TransformedTargetRegressor(Ridge()))
    )
    assert wrapped == pytest.approx(plain)


def test_a_bare_wrapper_is_handed_what_its_part_takes():
    plain, wrapped = (
        nf.evaluate(model, X, Y, metric="mse", params={"batch": BATCH}).estimate
        for model in (BatchMean(), TransformedTargetRegressor(BatchMean()))
    )
    assert wrapped == pytest.approx(plain)


def test_values_addressed_to_a_sampler_are_refused():
    pipeline = pytest.importorskip("imblearn.pipeline")
    sampler = pytest.importorskip("imblearn.under_sampling").RandomUnderSampler()
    model = pipeline.Pipeline([("fewer", sampler), ("model", LogisticRegression())])
    with pytest.raises(nf.NestfoldError, match="is a sampler, so it gets 'fewer__batch' only"):
        nf.plan(model, X, Y > 0, metric="accuracy", params={"fewer__batch": BATCH})


def test_a_splitter_may_take_its_values_in_place_of_groups():
    class ByBatch:
        def split(self, X, y=None, batch=None):
            return PredefinedSplit(batch).split()

        def get_metadata_routing(self):
            request = MetadataRequest(owner=self)
            request.split.add_request(param="batch", alias=True)
            return request

    result = nf.evaluate(ridge(), X, Y, outer=ByBatch(), params={"batch": BATCH})
    assert result.estimate == nf.evaluate(ridge(), X, Y, outer=PredefinedSplit(BATCH)).estimate


def test_scorers_that_differ_only_in_their_requests_need_two_names():
    procedure, params = ridge(cost_scorer("a")), {"a": WEIGHT, "b": BATCH}
    with pytest.raises(nf.NestfoldError, match="Two different metrics are named 'costly'"):
        nf.plan(procedure, X, Y, also=[cost_scorer("b")], params=params)
