"""Censoring weights come from the rows being judged, unless the folds are random."""

from unittest import mock

import numpy as np
import pytest
from sklearn import model_selection as ms

import nestfold as nf
from nestfold.data import gather, make_dataset
from nestfold.design import FoldSpec, draw_folds, resolve_metric
from nestfold.design.folds.chance import stands_in
from nestfold.design.metrics import Truth

metrics = pytest.importorskip("sksurv.metrics")
Cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis

BRIER, UNO = "integrated_brier_score", "uno_c_index"
ROWS = np.arange(120)
CENTRE = ROWS // 40


def outcomes(event, time):
    return np.array(list(zip(event, time, strict=True)), [("event", bool), ("time", float)])


def cohort(follow_up, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(len(follow_up), 2))
    death, leaving = random.exponential(np.exp(-X[:, 0])), random.uniform(0, follow_up)
    return X, outcomes(death < leaving, np.minimum(death, leaving))


X, Y = cohort(np.array([30, 1, 5])[CENTRE])


def expected(name, train, test, censoring=None, curves=None):
    """By scikit-survival, with the censoring of the test rows."""
    model, censoring = Cox().fit(X[train], Y[train]), Y[test if censoring is None else censoring]
    times = np.quantile(Y["time"][train][Y["event"][train]], np.linspace(0.1, 0.9, 17))
    if name == UNO:
        return metrics.concordance_index_ipcw(
            censoring, Y[test], model.predict(X[test]), times[-1]
        )[0]
    times = times[(times >= Y["time"][test].min()) & (times < Y["time"][test].max())]
    curves = curves or model.predict_survival_function(X[test])
    return metrics.integrated_brier_score(censoring, Y[test], [one(times) for one in curves], times)


@pytest.mark.parametrize("name", [BRIER, UNO])
def test_centres_are_weighed_by_their_own_censoring_at_both_levels_and_in_extras(name):
    result = nf.evaluate(Cox(), X, Y, groups=CENTRE, metric=name, extras=["gap_split"])
    own = [ROWS[centre == CENTRE] for centre in range(3)]
    outer = [expected(name, np.delete(ROWS, rows), rows) for rows in own]
    inner = [expected(name, own[2], own[1]), expected(name, own[1], own[2])]
    assert result.folds["outer_score"].tolist() == pytest.approx(outer)
    assert result.folds["inner_score"][0] == pytest.approx(np.mean(inner))
    assert result.table("gap_split")["winners_excess"].tolist() == pytest.approx([0, 0, 0])


def test_a_new_table_and_a_given_split_agree_and_so_do_their_baselines(tmp_path):
    train, test = ROWS[CENTRE != 1], ROWS[CENTRE == 1]
    procedure, options = nf.Procedure(Cox(), metric=BRIER, inner=2), {"also": [UNO]}
    nf.evaluate(procedure, X[train], Y[train], outer=2, run_dir=tmp_path / "run", **options)
    new = [*nf.validate(nf.load_model(tmp_path / "run"), X[test], Y[test]).metrics[:2].itertuples()]
    given = nf.evaluate(procedure, X, Y, outer=[(train, test)], **options)
    right = [expected(name, train, test) for name in (BRIER, UNO)]
    assert [one.estimate for one in new] == pytest.approx(right)
    assert given.metrics["estimate"].tolist() == pytest.approx(right)
    assert expected(BRIER, train, test, censoring=train) < 0.8 * right[0]
    overall = pytest.importorskip("sksurv.nonparametric").SurvivalFunctionEstimator().fit(Y[train])
    baseline = expected(BRIER, train, test, curves=[overall.predict_proba] * len(test))
    assert [new[0].baseline, given.baseline] == pytest.approx([baseline] * 2)


def test_an_event_leaves_before_a_censoring_that_ties_with_it():
    y = outcomes([1, 0, 1, 0, 1, 0], [1, 1, 2, 2, 3, 4])
    truth = Truth(y, np.ones(6), np.empty(0), training=outcomes([1] * 20, [1] * 10 + [3.5] * 10))
    # The chance of being followed past time 1 is 4/5, and past time 2 it is 4/5 * 2/3.
    first, second, third = 1, (5 / 4) ** 2, (15 / 8) ** 2
    uno = resolve_metric(UNO).compute(truth, np.array([[9, 0, 0, 1, 5, 1]]))
    assert uno == pytest.approx((5 * first + third) / (5 * first + 3 * second + third))
    # The weights add up to the number of rows, so a curve of one half scores one quarter.
    assert resolve_metric(BRIER).compute(truth, np.full((1, 6, 17), 0.5)) == pytest.approx(0.25)


class Own:
    def split(self, X, y, groups):
        return ms.KFold(3, shuffle=True, random_state=0).split(X)


MIXED = np.random.default_rng(0).permutation(120)


@pytest.mark.parametrize(
    ("given", "y", "structure", "random"),
    [
        (None, Y, {}, True),
        (None, Y, {"groups": ROWS // 3}, True),
        (2, Y[ROWS // 12 * 12], {"groups": ROWS // 12}, True),
        (ms.KFold(3, shuffle=True), Y, {}, True),
        (ms.RepeatedStratifiedKFold(n_repeats=2), Y, {}, True),
        (ms.ShuffleSplit(2), Y, {}, True),
        (ms.GroupKFold(3), Y[MIXED], {"groups": ROWS // 2}, True),
        (ms.KFold(3), Y[MIXED], {}, True),
        (ms.KFold(3), outcomes(ROWS >= 0, ROWS), {}, True),
        (ms.KFold(3), Y, {}, False),
        (2, Y, {"groups": ROWS // 15}, False),
        (ms.GroupShuffleSplit(2), Y, {"groups": ROWS // 15}, False),
        ("loo", Y, {"groups": ROWS // 6}, False),
        (ms.LeaveOneGroupOut(), Y, {"groups": ROWS // 6}, False),
        (3, Y, {"time": ROWS}, False),
        (ms.TimeSeriesSplit(3), Y, {}, False),
        (ms.PredefinedSplit(CENTRE), Y, {}, False),
        ([(MIXED[:60], MIXED[60:])], Y, {}, False),
        (Own(), Y, {}, False),
    ],
)
def test_which_folds_are_random(given, y, structure, random):
    data = make_dataset(X, y, "survival", gather(None, **structure))
    splits = draw_folds(FoldSpec(given, "outer", 0), data, ROWS).splits
    assert {stands_in(data, split.test, split) for split in splits} == {random}


@pytest.mark.parametrize(("metric", "also"), [(UNO, []), ("c_index", [BRIER])])
def test_a_run_with_the_training_rows_weights_opens_but_is_not_built_on(tmp_path, metric, also):
    def run():
        procedure, folder = nf.Procedure(Cox(), metric=metric, inner=2), tmp_path / "run"
        return nf.evaluate(
            procedure, X, Y, outer=[(ROWS[:80], ROWS[80:])], also=also, run_dir=folder
        )

    with mock.patch("nestfold.runs.provenance._weighs_own_censoring", return_value=False):
        estimate = run().estimate  # with the manifest that 0.1.0 wrote
    assert nf.load(tmp_path / "run").estimate == estimate
    with pytest.raises(nf.NestfoldError, match="from the rows judged"):
        run()
