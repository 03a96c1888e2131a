"""External validation, from plain values."""

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error

import nestfold as nf
from nestfold.analyses.external.scores import NewRows
from nestfold.analyses.external.validation import validate_model
from tests.analyses.plain_runs import classifier, labelled, numeric, ridge, words


def trained(folder, procedure, X, y, **options):
    return nf.evaluate(procedure, X, y, outer=2, run_dir=folder, **options), nf.load_model(folder)


def test_metrics_are_known_whatever_they_are_called(tmp_path):
    own = nf.metric(lambda y, predicted: np.ptp(y - predicted), direction="lower", name="spread")
    also = {"r2": "mae", "spread": own}
    result, model = trained(tmp_path / "run", ridge(), *numeric(), also=also)
    X, y = numeric(seed=1)
    y[0] = np.nan
    found = validate_model(result, model, NewRows(X, y))
    assert found.n_rows == 39
    assert found.scores[1].estimate == pytest.approx(
        mean_absolute_error(y[1:], model.predict(X[1:]))
    )
    assert "spread is not scored" in words(found)
    with pytest.raises(nf.NestfoldError, match="No new row has an outcome"):
        validate_model(result, model, NewRows(X, y * np.nan))


def test_a_new_group_votes_by_itself_even_under_a_name_from_training(tmp_path):
    groups = np.arange(60)
    result, model = trained(
        tmp_path / "run", classifier(per_group=True), *labelled(), groups=groups
    )
    X, y = labelled(seed=1)
    found = validate_model(result, model, NewRows(X, y, groups))
    assert found.scores[0].estimate == pytest.approx(np.mean(model.predict(X) == y))
    assert (found.rows_in_shared_groups, found.estimate_without_shared) == (60, None)
