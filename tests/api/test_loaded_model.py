"""A loaded model takes what the procedure took, and answers as it does."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import nestfold as nf
from tests.releases.test_stored_runs import Stored
from tests.releases.write import HERE
from tests.stage import X, Y

FRAME = pd.DataFrame({"dose": X[:, 0], "arm": [1, 2, 3] * 10, "site": ["7", "8"] * 15})
LABELS = np.where(Y > 0, "yes", "no")


def stored_and_fitted(folder, procedure, X, y):
    nf.evaluate(procedure, X, y, outer=2, run_dir=folder)
    return nf.load_model(folder), procedure.fit(X, y)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    encoder = OneHotEncoder(handle_unknown="ignore")
    encode = make_column_transformer((encoder, ["arm", "site"]), remainder="passthrough")
    family = nf.grid(make_pipeline(encode, LogisticRegression()), {"logisticregression__C": [9]})
    procedure = nf.Procedure(family, metric="accuracy", inner=2)
    return stored_and_fitted(tmp_path_factory.mktemp("pair"), procedure, FRAME, LABELS)


def in_polars(frame):
    return pytest.importorskip("polars").DataFrame(frame.to_dict("list"))


FORMS = {
    "lists": lambda frame: frame.to_numpy().tolist(),
    "an array": lambda frame: frame.to_numpy(),
    "an array of text": lambda frame: frame.to_numpy().astype(str),
    "a frame without names": lambda frame: pd.DataFrame(frame.to_numpy()),
    "other and further columns": lambda frame: frame.iloc[:, ::-1].assign(note="-"),
    "categories": lambda frame: frame.astype({"arm": "category", "site": "category"}),
    "polars": lambda frame: in_polars(frame.iloc[:, ::-1].assign(note="-")),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_same_rows_gives_the_same_answers(pair, form):
    loaded, fitted = pair
    for method in ("predict_proba", "decision_function"):
        found = getattr(loaded, method)(FORMS[form](FRAME))
        np.testing.assert_allclose(found, getattr(fitted, method)(FRAME))


def test_numbers_in_place_of_text_are_not_taken_for_new_labels_in_silence(pair):
    with pytest.warns(UserWarning, match="Training had text in 'site'"):
        pair[0].predict(FRAME.astype({"site": int}))


def test_it_has_what_the_fitted_procedure_has(pair):
    loaded, fitted = pair
    for name in (name for name in vars(fitted) if name.endswith("_") and name != "estimator_"):
        assert str(getattr(loaded, name)) == str(getattr(fitted, name))
    assert loaded.score(FRAME, LABELS) == np.mean(fitted.predict(FRAME) == LABELS)
    assert not hasattr(loaded, "predict_survival_function")
    auc = roc_auc_score(LABELS, fitted.decision_function(FRAME))
    assert get_scorer("roc_auc")(loaded, FRAME, LABELS) == auc
    falls = permutation_importance(loaded, FRAME, LABELS, n_repeats=1, random_state=0)
    assert falls.importances_mean.argmax() == 0


def test_columns_that_were_chosen_by_position_are_never_taken_by_label(tmp_path):
    procedure = nf.Procedure(nf.grid(Ridge(), columns=[1, 2]), metric="mse", inner=2)
    loaded, _ = stored_and_fitted(tmp_path, procedure, X, Y)
    expected = Ridge().fit(X[:, 1:3], Y).predict(X[:, 1:3])
    for same in (X.tolist(), sparse.coo_array(X), pd.DataFrame(X, columns=[1, 2, 3, 4])):
        np.testing.assert_allclose(loaded.predict(same), expected)
    assert not any(hasattr(loaded, name) for name in ("classes_", "predict_proba"))


def codes(frame):
    return frame["site"].cat.codes.to_frame()


def doubled(frame):
    return frame.with_columns(frame["dose"] * 2)


def test_steps_get_the_categories_and_the_library_that_they_were_fitted_on():
    def fitted(function, frame):
        model = make_pipeline(FunctionTransformer(function), Ridge())
        return nf.Procedure(model, metric="mse", inner=2).fit(frame, Y)

    typed = FRAME.astype({"site": "category"})
    model = fitted(codes, typed)
    assert model.predict(FRAME[1:2]) == model.predict(typed)[1]
    numbers = FRAME[["dose", "arm"]]
    model = fitted(doubled, in_polars(numbers))
    np.testing.assert_array_equal(model.predict(numbers), model.predict(in_polars(numbers)))


def test_a_model_of_the_first_release_has_its_attributes_and_curves(tmp_path):
    stored = Stored.unpack(HERE / "0.1.0" / "command_survival.zip", tmp_path)
    stored.need_its_packages()
    if stored.other_versions().keys() & {"scikit-learn", "scikit-survival"}:
        pytest.skip("scikit-learn's pickles hold for one version only")
    model, table = nf.load_model(stored.folder), stored.case.table
    risks = stored.recorded["predictions"]["risk"][::2]  # the rows that it left as they were
    np.testing.assert_allclose(model.predict(table.astype(str))[::2], risks)
    assert len(model.predict_survival_function(table)) == len(table)
    assert model.params_.items() <= model.estimator_.get_params().items()
    assert model.inner_scores_.query("selected")["candidate"].item() == model.selected_
    assert model.n_features_in_ == len(model.feature_names_in_)
