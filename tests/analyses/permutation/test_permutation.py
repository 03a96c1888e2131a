import re
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.pipeline import Pipeline, make_pipeline

import nestfold as nf
from nestfold.analyses.permutation.fits import PermutationTask
from nestfold.analyses.permutation.power import shuffle_notes
from nestfold.analyses.permutation.shuffles import choose_shuffle
from nestfold.analyses.permutation.significance import as_good
from nestfold.data.dataset import make_dataset
from nestfold.data.metadata import gather
from tests.analyses.plain_runs import (
    classifier,
    labelled,
    numeric,
    plain_run,
    ridge,
    with_tables,
    words,
)
from tests.helpers import note
from tests.report.cases import page_words


def shuffles(y, groups=None, wanted="auto", count=30, kind="classification", **structure):
    data = make_dataset(np.zeros((len(y), 1)), y, kind, gather(structure, groups=groups))
    shuffle = choose_shuffle(data, wanted)
    randoms = (np.random.default_rng([0, number, *b"permutation"]) for number in range(count))
    return shuffle, [
        shuffle.apply(data, shuffle.order(random), {"sample_weight"}) for random in randoms
    ]


def test_against_a_plain_loop():
    X, y = numeric(30)
    X = numeric(30, seed=2)[0]  # noise, so that some shuffles do better

    def nested(y):
        return np.concatenate([plain_run(X, y, *pair) for pair in KFold(3).split(X)]).mean()

    test = nf.permutation_test(ridge(), X, y, outer=KFold(3), n_permutations=19)
    scores = [nested(one.outcome.values) for one in shuffles(y, count=19, kind="regression")[1]]
    assert test.table["score"].to_numpy() == pytest.approx(scores)
    assert 0.05 < test.p_value == (1 + np.sum(np.array(scores) <= nested(y))) / 20 < 1
    assert test.result.estimate == pytest.approx(nested(y))


@pytest.mark.parametrize("metric", ["roc_auc", "f1", lambda model, X, y: model.score(X, y)])
def test_each_permutation_is_the_evaluation_of_its_labels(metric):
    X, y = labelled(40, 0.4)
    y = np.where(y, "case", "control")
    pipeline = make_pipeline(SelectKBest(), RidgeClassifier())
    family = nf.grid(pipeline, {"selectkbest__k": [1, 3]})
    procedure = nf.Procedure(family, metric=metric, inner=2, positive="case")
    test = nf.permutation_test(procedure, X, y, outer=2, n_permutations=2)
    procedure.set_params(shortcuts="off")
    plain = [nf.evaluate(procedure, X, d.outcome.values, outer=2) for d in shuffles(y, count=2)[1]]
    assert test.table["score"].tolist() == pytest.approx([one.estimate for one in plain], abs=1e-12)


class Commonest(ClassifierMixin, BaseEstimator):
    cases_seen: ClassVar[list] = []

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        Commonest.cases_seen.append((len(y), int(y.sum())))
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


@pytest.mark.parametrize("outer", [3, StratifiedKFold(3)])
def test_folds_are_stratified_afresh_at_both_levels_and_ties_count(outer):
    Commonest.cases_seen = []
    procedure = nf.Procedure(Commonest(), metric="accuracy", inner=2)
    test = nf.permutation_test(procedure, *labelled(36, 1 / 3), outer=outer, n_permutations=9)
    assert len(Commonest.cases_seen) == 10 * 3 * 3
    assert set(Commonest.cases_seen) == {(24, 8), (12, 4)}
    assert test.p_value == 1
    assert "9 of 9 shuffled runs gave exactly" in note(test.result, "permutation-ties")
    assert "It takes 19 runs" in words(test)


def test_ties_within_rounding_count_in_both_directions():
    scores = np.array([0.1 + 0.2, 0.3, 0.2, 0.25, 0.4])
    assert as_good(0.1 + 0.2, scores, "higher") == 3
    assert as_good(0.3, scores, "lower") == 4


def test_one_label_a_patient_is_shuffled_between_patients():
    groups = np.arange(72) // 3
    y = groups % 2
    X = numeric(72)[0] + 3 * y[:, None]
    test = nf.permutation_test(classifier(), X, y, groups=groups, outer=3, n_permutations=19)
    assert test.p_value == 0.05
    assert "between whole groups" in words(test)
    with pytest.raises(nf.NestfoldError, match="cannot change any outcome"):
        nf.permutation_test(classifier(), X, y, groups=groups, shuffle="within_groups")


@pytest.mark.parametrize(("n_groups", "name"), [(30, "equal_groups"), (8, "any_groups")])
def test_whole_groups_swap_among_equal_sizes_where_that_leaves_enough(n_groups, name):
    sizes = 2 + np.arange(n_groups) % 2
    groups = np.random.default_rng(0).permutation(np.arange(n_groups).repeat(sizes))
    labels = np.arange(n_groups) // 2 % 2
    shuffle, drawn = shuffles(labels[groups], groups)
    assert shuffle.name == name
    by_group = [pd.Series(one.outcome.values).groupby(groups) for one in drawn]
    assert all(one.nunique().max() == 1 for one in by_group)
    assert {one.first().sum() for one in by_group} == {labels.sum()}
    assert (len({one.outcome.values.sum() for one in drawn}) == 1) == (name == "equal_groups")


def test_labels_that_vary_within_groups_are_shuffled_there():
    groups, y = np.arange(40) % 4, labelled(40)[1]
    shuffle, drawn = shuffles(y, groups)
    assert shuffle.name == "within_groups"
    assert len({tuple(one.outcome.values) for one in drawn}) == 30
    for one in drawn:
        assert np.array_equal(np.bincount(groups, one.outcome.values), np.bincount(groups, y))


def test_equal_groups_swap_whole_series_of_outcomes():
    y, groups = np.arange(12.0), np.arange(12) % 4
    shuffle, drawn = shuffles(y, groups, "equal_groups", kind="regression")
    assert shuffle.labellings(drawn[0]) == 24
    for one in drawn:
        assert sorted(one.outcome.values.reshape(3, 4).T.tolist()) == y.reshape(3, 4).T.tolist()


def test_class_weights_go_with_their_labels():
    y = labelled(30, 0.2)[1]
    for one in shuffles(y, sample_weight=1 + 3 * y)[1]:
        assert np.array_equal(one.weight, 1 + 3 * one.outcome.values)


@pytest.mark.parametrize("name", ["model__sample_weight", "balance"])
def test_so_do_weights_that_come_through_params(name):
    X, y = labelled(30, 0.2)
    call = {"outer": 2, "metric": "accuracy", "extras": {"permutation": {"n_permutations": 4}}}

    def null_scores(model, **more):
        result = nf.evaluate(Pipeline([("model", model)]), X, y, **call, **more)
        return result.table("permutation")["score"].tolist()

    with config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=None if "__" in name else name)
    expected = null_scores(LogisticRegression(class_weight={0: 1, 1: 9}))
    assert null_scores(model, params={name: 1 + 8 * y}) == expected


def test_few_possible_shuffles_are_named():
    groups = np.arange(12) // 2
    test = nf.permutation_test(
        ridge(inner=2), numeric(12)[0], 1.0 * (groups > 0), groups=groups, outer=2, n_permutations=9
    )
    assert "only 6 different shuffles" in words(test)


def test_moving_few_rows_is_warned_of_everywhere_and_the_shuffle_named_finds_the_signal():
    family, random = np.r_[np.arange(50), np.arange(6)], np.random.default_rng(0)
    trait = random.normal(size=50)[family]
    X, y = trait[:, None] + random.normal(size=(56, 4)), trait + random.normal(size=56) / 2
    weak, strong = (
        nf.permutation_test(
            ridge(inner=2), X, y, groups=family, outer=2, n_permutations=19, shuffle=shuffle
        )
        for shuffle in ("auto", "equal_groups")
    )
    assert weak.p_value > strong.p_value == 0.05
    assert "little power" not in words(strong)
    notes = weak.result.notes.set_index("code")
    assert notes["level"]["permutation-weak-shuffle"] == "warning"
    stored_without = with_tables(weak.result, notes=weak.result.notes[:0])
    plan = nf.plan(ridge(inner=2), X, y, groups=family, extras=["permutation"])
    for shown in (
        plan,
        weak,
        weak.result,
        stored_without,
        page_words(weak.result).partition("rows were used")[0],
    ):
        assert words(shown).count("only 12 of the 56 rows") == 1
        assert "equal_groups" in words(shown)


PAIRS, NOISE = np.arange(60) // 2, np.random.default_rng(0).normal(size=60)
UNEVEN = np.arange(12).repeat(np.arange(1, 13))


@pytest.mark.parametrize(
    ("y", "groups", "shuffle", "expected"),
    [
        (PAIRS + NOISE, PAIRS, "auto", 'leaves 9.% of the .* shuffle="equal_groups"'),
        (np.r_[1, PAIRS[1:] % 2], PAIRS, "auto", 'leaves 9.% of the .* shuffle="equal_groups"'),
        (np.r_[UNEVEN, 13] % 2, np.r_[UNEVEN, 13], "equal_groups", '"any_groups"'),
        (UNEVEN + np.arange(78) / 100, UNEVEN, "auto", "No shuffle of these data"),
        (PAIRS // 5 % 2, PAIRS // 5, "auto", "only 20 ways. No shuffle"),
        (np.arange(8) % 4 == 0, None, "auto", "only 28 ways"),
        (NOISE, PAIRS, "auto", None),
        (np.arange(60) % 2, PAIRS, "auto", None),
        (PAIRS % 2, PAIRS, "auto", None),
        (np.arange(60) < 3, None, "auto", None),
    ],
)
@pytest.mark.parametrize("survival", [False, True])
def test_weak_shuffles_are_told_from_sound_ones(y, groups, shuffle, expected, survival):
    kind = "regression" if y.dtype == float else "classification"
    if survival:
        kind, y = "survival", np.array([(True, v + 9.0) for v in y], "?,f8")
    data = make_dataset(np.zeros((len(y), 1)), y, kind, gather(None, groups=groups))
    messages = [found.message for found in shuffle_notes(data, shuffle)]
    assert len(messages) == bool(expected)
    assert not expected or re.search(expected, messages[0])


class Fussy(RegressorMixin, BaseEstimator):
    """Fits only where the outcome rises with the first column."""

    def fit(self, X, y):
        if np.corrcoef(X[:, 0], y)[0, 1] < 0.9:
            raise ValueError("no slope")
        return self

    def predict(self, X):
        return X[:, 0]


def test_failed_permutations_count_against_the_procedure():
    X = numeric()[0]
    test = nf.permutation_test(Fussy(), X, X[:, 0] + 0.1, metric="mse", outer=2, n_permutations=3)
    assert test.p_value == 1
    assert "3 runs that failed" in words(test)
    assert "cannot fall below 1" in note(test.result, "permutation-failures")


def test_it_resumes_and_a_longer_test_repeats_no_permutation(tmp_path, monkeypatch):
    done, compute, stop_at = [], PermutationTask.compute, [3]

    def counting(task, job):
        if len(done) == stop_at[0]:
            raise KeyboardInterrupt
        done.extend(task.numbers)
        return compute(task, job)

    def run(count, **options):
        procedure = ridge(shortcuts="off")  # so that each is a task
        return nf.permutation_test(procedure, *numeric(), outer=2, n_permutations=count, **options)

    whole = run(9)
    monkeypatch.setattr(PermutationTask, "compute", counting)
    with pytest.raises(KeyboardInterrupt):
        run(6, run_dir=tmp_path / "run")
    stop_at[0] = None
    run(6, run_dir=tmp_path / "run")
    assert sorted(done) == [*range(6)]
    longer = run(9, run_dir=tmp_path / "run")
    assert sorted(done) == [*range(9)]
    pd.testing.assert_frame_equal(longer.table, whole.table)
    assert str(longer) == str(whole)


@pytest.mark.slow
def test_two_workers_give_the_same_tables():
    extras = {
        "permutation": {"n_permutations": 5},
        "bates": {"repeats": 1, "folds": 3},
        "conservative_z": {"halvings": 2, "splits": 1},
        "bbc": {"bootstraps": 100},
    }
    one, two = (
        # A time limit sends even a short run to the workers.
        nf.evaluate(classifier(), *labelled(), outer=2, extras=extras, **options)
        for options in ({}, {"n_jobs": 2, "time_limit": 600})
    )
    for name in extras:
        pd.testing.assert_frame_equal(one.table(name), two.table(name), check_exact=True)


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"time": np.arange(40)}, "time order"),
        ({"outer": TimeSeriesSplit(3)}, "time order"),
        ({"outer": [*KFold(3).split(range(40))]}, "cannot be drawn afresh"),
        ({"n_permutations": 0}, "from 1 to 100,000"),
        ({"shuffle": "within"}, "Unknown shuffle"),
        ({"shuffle": "any_groups"}, "needs groups"),
        ({"shuffle": "any_groups", "groups": np.arange(40) // 2}, "varies within"),
    ],
)
def test_refusals(design, message):
    with pytest.raises(nf.NestfoldError, match=message):
        nf.permutation_test(ridge(inner=2), *numeric(), **design)
