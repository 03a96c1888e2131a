"""Near copies and ids that share a stem are noticed, and their lookalikes are not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors

import nestfold as nf
from nestfold.analyses.checks import duplicates, naming, neighbours
from nestfold.analyses.checks.evidence import Evidence
from nestfold.api.evaluation import design_of
from nestfold.design import FoldSpec
from tests.analyses.plain_runs import classifier, ridge

N = 96
PATIENT, VISIT = np.divmod(np.arange(N), 3)
RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(2, N, 40))
LEVEL, UNRELATED = RANDOM.normal(size=N)[PATIENT], RANDOM.normal(size=N)
DIAGNOSIS = (LEVEL > 0).astype(int)
REPLICATES = X[PATIENT] + NOISE / 20
VISITS = [f"P{patient:02}_V{visit + 1}" for patient, visit in zip(PATIENT, VISIT, strict=True)]


def verdict(check, X, y, **metadata):
    """The level and the message. Of a record these checks read only the folds."""
    procedure = ridge(inner=2) if y.dtype.kind == "f" else classifier()
    design = design_of(procedure, X, y, metadata, FoldSpec(3, "outer", 0), (), None)
    found = check(Evidence(design, design))
    return "warning" if found.worrying else found.status, found.message


def copies(X, y, **metadata):
    return verdict(duplicates.check, X, y, **metadata)[0]


def stems(ids, y=UNRELATED, **metadata):
    return verdict(naming.check_groups, pd.DataFrame(X, index=ids), y, **metadata)[0]


def spectra(count, seed):
    """Smooth, and with only three sources of variation."""
    amounts = np.random.default_rng(seed).normal(size=(count, 3))
    peaks = np.exp(-((np.linspace(0, 4, 200) - [[1], [2], [3]]) ** 2))
    return amounts @ peaks, amounts[:, 0]


def test_replicates_that_nearly_agree_are_a_warning_of_the_result():
    result = nf.evaluate(KNeighborsRegressor(1), REPLICATES, LEVEL, metric="mse", outer=3)
    [note] = result.notes.query("level == 'warning'").to_dict("records")
    assert note["code"] == "duplicate-rows"
    assert "rows 0, 1, 2, counted from 0" in note["message"]
    parted = [np.isin(PATIENT[s.test], PATIENT[s.train]).sum() for s in result.outer.splits]
    assert f"About {sum(parted) / N:.0%} of held-out rows" in note["message"]


@pytest.mark.parametrize(
    ("table", "y"),
    [
        (REPLICATES, DIAGNOSIS),
        (REPLICATES[:, :5], LEVEL + UNRELATED / 10),
        (X[PATIENT] + NOISE / 2, DIAGNOSIS),
        (X[PATIENT][:60] + NOISE[:60] * 0.75, DIAGNOSIS[:60]),
        (X[PATIENT] + NOISE, PATIENT % 2),
        (REPLICATES * 10.0 ** np.arange(-20, 20), DIAGNOSIS),
        (np.where(NOISE > 2, np.nan, REPLICATES), LEVEL),
        (pd.DataFrame(REPLICATES).add_prefix("x").assign(run=np.arange(N), kind="a"), DIAGNOSIS),
        (np.r_[REPLICATES[:24], X[24:]], np.r_[LEVEL[:24], UNRELATED[24:]]),
        (np.c_[REPLICATES > 0, REPLICATES > 0.5].astype(int), DIAGNOSIS),
    ],
)
def test_near_copies_are_found(table, y):
    assert copies(table, y) == "warning"


def test_noisy_replicates_of_smooth_spectra_are_told_by_their_outcome():
    clean, amount = spectra(N, 0)
    noise = np.random.default_rng(1).normal(size=clean.shape) / 10
    assert copies(clean[PATIENT] + noise, amount[PATIENT]) == "warning"


def test_near_copies_are_found_among_many_rows():
    table = np.random.default_rng(0).normal(size=(3000, 8))
    order = np.random.default_rng(1).permutation(6000) // 2
    noise = np.random.default_rng(2).normal(size=(6000, 8)) / 100
    assert copies(table[order] + noise, (table[order, 0] > 0).astype(int)) == "warning"


def test_near_copies_pass_if_kept_together_or_unrelated_in_outcome():
    assert copies(REPLICATES, LEVEL, groups=PATIENT) == "passed"
    assert copies(REPLICATES, UNRELATED) == "passed"
    assert copies(REPLICATES, LEVEL, groups=np.arange(N) // 2) == "warning"


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_are_merely_alike_pass(seed):
    clean, amount = spectra(N, seed)
    assert copies(clean, amount.round(1)) == "passed"
    assert copies(np.outer(amount, clean[0]), amount.round(1)) == "passed"
    kinds = (np.arange(N) + seed) % 2
    assert copies(X + 50 * kinds[:, None], kinds) == "passed"
    assert copies(clean, (amount > 0).astype(int)) == "passed"


def test_small_classes_that_lie_apart_are_no_replicates():
    species = np.arange(N) % 12
    assert copies(X[species] + NOISE / 20, species) == "passed"


@pytest.mark.parametrize(
    "form", ["P{}_V{}", "{}-{}", "p{}v{}", "TCGA-A1-A0{}-0{}A", "Patient {} visit {}", "s{}.{}.csv"]
)
def test_stems_with_recurring_endings_are_found_whatever_the_outcome(form):
    assert stems([form.format(*pair) for pair in zip(PATIENT, VISIT, strict=True)]) == "warning"


@pytest.mark.parametrize("form", ["P{0}_scan{2}", "V{1}_P{0}", "P{0}_2021-03-{2}"])
def test_other_stems_are_found_where_they_share_an_outcome(form):
    ids = [form.format(*parts) for parts in zip(PATIENT, VISIT, range(N), strict=True)]
    assert stems(ids, LEVEL) == "warning"
    assert stems(ids, UNRELATED) == "passed"


def test_stems_are_found_in_a_column_in_the_groups_and_in_a_level_of_the_index():
    table = pd.DataFrame(X).add_prefix("x")
    for where, given, metadata in [
        ("'sample'", table.assign(sample=VISITS), {}),
        ("the groups", table, {"groups": VISITS}),
        ("the index 'name'", table.assign(a=1, name=VISITS).set_index(["a", "name"]), {}),
    ]:
        level, message = verdict(naming.check_groups, given, LEVEL, **metadata)
        assert level == "warning"
        assert f"Ids in {where} share a stem, as 'P00_V1' and 'P00_V2' do" in message
    assert stems(pd.MultiIndex.from_arrays([PATIENT, VISIT], names=["patient", "v"])) == "warning"


def test_repeated_values_have_stems_only_if_they_are_named_as_ids():
    codes = [f"C{row // 4}.{row // 2 % 2}" for row in range(N)]
    assert stems(pd.Index(codes, name="sample")) == "warning"
    assert stems(pd.Index(codes, name="diagnosis")) == "passed"


def test_stems_worry_only_if_the_folds_divide_them_unasked():
    assert stems(VISITS, groups=PATIENT) == "passed"
    assert stems(VISITS, time=VISIT * N + PATIENT) == "note"


DAYS = pd.date_range("2020-01-01", periods=N, freq="10D")
ROWS = range(N)


@pytest.mark.parametrize(
    "ids",
    [
        [f"S_{row:03}" for row in ROWS],
        [f"GSM{1000 + row}" for row in ROWS],
        [f"{'ABCDEFGH'[row // 12]}{row % 12 + 1:02}" for row in ROWS],
        [f"{('case', 'control')[row // 48]}_{row % 48}" for row in ROWS],
        [f"{'abcdefghijkl'[row // 8] * 4} model {row}" for row in ROWS],
        [f"{row // 3}.{row % 3}" for row in ROWS],
        [f"{1990 + row // 4}Q{row % 4 + 1}" for row in ROWS],
        *(DAYS.strftime(form) for form in ("%Y-%m-%d", "%d/%m/%Y", "%d %b %Y")),
        np.arange(N) % 48,
    ],
    ids=lambda ids: str(ids[1]),
)
def test_serial_numbers_wells_names_and_dates_have_no_stems(ids):
    assert stems(ids, np.sort(UNRELATED)) == "passed"


@pytest.mark.parametrize("shape", [(30, 5), (400, 128), (5_000, 60)])
def test_the_nearest_rows_are_those_of_scikit_learn_however_many_blocks_are_read(shape):
    table = np.random.default_rng(0).normal(size=shape)
    probes = np.arange(len(table))[:: 1 + len(table) // 400]
    found = neighbours._nearest(probes, table.__getitem__, len(table))
    oracle = NearestNeighbors(n_neighbors=found.rows.shape[1] + 1).fit(table)
    distances, rows = oracle.kneighbors(table[probes])
    np.testing.assert_array_equal(found.rows, rows[:, 1:])
    np.testing.assert_allclose(found.distances, distances[:, 1:])
