"""The level and power of the test given confounds, and the level of several outcomes' tests."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.linear_model import Ridge, RidgeClassifier

import nestfold as nf
from validation.tables import markdown

N_ROWS, N_COLUMNS, PERMUTATIONS, LEVEL = 120, 20, 19, 0.05
NULL_SETS, POWER_SETS = 300, 50
# Whether there are classes, how the confounds act, and the rows in a family.
SETTINGS = {
    "a number; one confound, on a curve": (False, "curve", 1),
    "a number; three confounds, with an interaction, unequal spread and gaps": (
        False,
        "several",
        1,
    ),
    "a number; 40 families of 3 siblings, on a curve": (False, "curve", 3),
    "classes; one confound, on a curve": (True, "curve", 1),
    "classes; three confounds, with an interaction and gaps": (True, "several", 1),
    "classes; 40 families of 3 siblings, on a curve": (True, "curve", 3),
}


def draw(classes, form, size, signal, random):
    """Both X and y follow the confounds. Siblings are alike in each, for unrelated reasons."""

    def noise(*shape):
        family = random.normal(size=(N_ROWS // size, *shape)).repeat(size, axis=0)
        return (family + random.normal(size=family.shape)) / np.sqrt(2)

    confounds = pd.DataFrame({"age": noise()})
    effect, spread = confounds["age"].to_numpy() ** 2 - 1, 1
    if form == "several":
        male, motion = random.random(N_ROWS) < 0.5, random.lognormal(0, 0.5, N_ROWS)
        effect = 0.5 * effect + male * (1 + confounds["age"].to_numpy()) + np.log(motion) - 0.5
        known = np.where(random.random(N_ROWS) < 0.05, np.nan, motion)
        confounds, spread = confounds.assign(male=male, motion=known), 0.7 + 0.6 * male
    own = noise(N_COLUMNS)
    X = own + effect[:, None] * random.normal(size=N_COLUMNS) / 2
    score = effect + signal * own[:, :5].sum(axis=1) / np.sqrt(5)
    if classes:
        return X, (random.random(N_ROWS) < expit(1.5 * score + noise())) * 1, confounds
    return X, score + spread * noise(), confounds


def procedure(classes):
    family = nf.grid(RidgeClassifier() if classes else Ridge(), {"alpha": [10, 300]})
    return nf.Procedure(family, metric="auc" if classes else "mse", inner="shared")


def rejects(name, signal, number):
    classes, _, size = SETTINGS[name]
    X, y, confounds = draw(*SETTINGS[name], signal, np.random.default_rng([4, number]))
    given = {"groups": np.arange(N_ROWS) // size if size > 1 else None, "confounds": confounds}
    test = nf.permutation_test(
        procedure(classes), X, y, n_permutations=PERMUTATIONS, outer=3, seed=number, **given
    )
    return test.p_value <= LEVEL


def any_of_ten_rejects(classes, number):
    random = np.random.default_rng([5, number])
    X, Y = random.normal(size=(N_ROWS, N_COLUMNS)), random.normal(size=(N_ROWS, 10))
    table = nf.evaluate_each(procedure(classes), X, (Y > 0) * 1 if classes else Y).table
    return (table["p_value"] <= LEVEL).mean(), (table["p_holm"] <= LEVEL).any()


def print_tables(count, jobs):
    def share(function, sets, *arguments):
        calls = (delayed(function)(*arguments, number) for number in range(count or sets))
        return [f"{one:.1%}" for one in np.ravel(np.mean(Parallel(jobs)(calls), axis=0))]

    rows = [
        [name, *share(rejects, NULL_SETS, name, 0), *share(rejects, POWER_SETS, name, 1)]
        for name in SETTINGS
    ]
    headings = ["setting", "rejected without signal", "rejected with signal"]
    print(markdown("The test given confounds", headings, rows), flush=True)
    rows = [
        [name, *share(any_of_ten_rejects, 100, classes)]
        for name, classes in {"numbers, MSE": False, "classes, AUC": True}.items()
    ]
    print(markdown("Ten outcomes of noise", ["outcomes", "each, unadjusted", "any, by Holm"], rows))
