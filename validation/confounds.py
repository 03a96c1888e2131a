"""The level and power of the test given confounds, and the level of several outcomes' tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.linear_model import Ridge, RidgeClassifier
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

import nestfold as nf
from validation.tables import markdown

N_ROWS, N_COLUMNS, PERMUTATIONS, LEVEL = 120, 20, 19, 0.05
NULL_SETS, POWER_SETS = 300, 50


@dataclass(frozen=True)
class Setting:
    outcome: str
    several: bool = False  # confounds
    size: int = 1  # of a group
    visits: bool = False  # a group's rows have one outcome and one age
    weighted: bool = False


SETTINGS = {
    "a number; one confound, on a curve": Setting("number"),
    "a number; three confounds, with an interaction, unequal spread and gaps": Setting(
        "number", several=True
    ),
    "a number; 40 families of 3 siblings, on a curve": Setting("number", size=3),
    "a number; 6 sites of 20, on a curve": Setting("number", size=20),
    "a number; weights that follow the confound, on a curve": Setting("number", weighted=True),
    "classes; one confound, on a curve": Setting("classes"),
    "classes; three confounds, with an interaction and gaps": Setting("classes", several=True),
    "classes; 40 families of 3 siblings, on a curve": Setting("classes", size=3),
    "classes; 6 sites of 20, on a curve": Setting("classes", size=20),
    "classes; 60 patients seen twice, on a curve": Setting("classes", size=2, visits=True),
    "three classes; one confound, on a curve": Setting("three classes"),
    "survival; the event and censoring follow the confound, on a curve": Setting("survival"),
}


def draw(setting, signal, random):
    """Both X and y follow the confounds. A group's rows are alike in each, independently."""

    def per_group(values):
        return values[:: setting.size].repeat(setting.size, axis=0) if setting.visits else values

    def noise(*shape):
        family = random.normal(size=(N_ROWS // setting.size, *shape)).repeat(setting.size, axis=0)
        return (family + random.normal(size=family.shape)) / np.sqrt(2)

    age = per_group(noise())
    confounds, effect, spread = pd.DataFrame({"age": age}), age**2 - 1, 1
    if setting.several:
        male, motion = random.random(N_ROWS) < 0.5, random.lognormal(0, 0.5, N_ROWS)
        effect = 0.5 * effect + male * (1 + age) + np.log(motion) - 0.5
        known = np.where(random.random(N_ROWS) < 0.05, np.nan, motion)
        confounds, spread = confounds.assign(male=male, motion=known), 0.7 + 0.6 * male
    own = noise(N_COLUMNS)
    X = own + effect[:, None] * random.normal(size=N_COLUMNS) / 2
    score = effect + signal * own[:, :5].sum(axis=1) / np.sqrt(5)
    if setting.outcome == "classes":
        y = (random.random(N_ROWS) < expit(1.5 * score + noise())) * 1
    elif setting.outcome == "three classes":
        y = np.digitize(1.5 * score + random.logistic(size=N_ROWS), [-1.2, 0.8])
    elif setting.outcome == "survival":
        event, censoring = random.exponential(np.exp([-0.7 * score, 1 - 0.5 * age]))
        y = Surv.from_arrays(event <= censoring, np.minimum(event, censoring))
    else:
        y = score + spread * noise()
    groups = np.arange(N_ROWS) // setting.size if setting.size > 1 else None
    weights = np.exp(0.5 * age) if setting.weighted else None
    return X, per_group(y), {"confounds": confounds, "groups": groups, "sample_weight": weights}


def procedure(outcome):
    if outcome == "survival":
        return nf.Procedure(CoxnetSurvivalAnalysis(alphas=[1.0], l1_ratio=0.01), metric="c_index")
    family = nf.grid(Ridge() if outcome == "number" else RidgeClassifier(), {"alpha": [10, 300]})
    metric = {"number": "mse", "classes": "auc", "three classes": "balanced_accuracy"}[outcome]
    return nf.Procedure(family, metric=metric, inner="shared")


def rejects(name, signal, number):
    X, y, given = draw(SETTINGS[name], signal, np.random.default_rng([4, number]))
    tested = procedure(SETTINGS[name].outcome)
    test = nf.permutation_test(
        tested, X, y, n_permutations=PERMUTATIONS, outer=3, seed=number, **given
    )
    return test.p_value <= LEVEL


def any_of_ten_rejects(outcome, number):
    random = np.random.default_rng([5, number])
    X, Y = random.normal(size=(N_ROWS, N_COLUMNS)), random.normal(size=(N_ROWS, 10))
    table = nf.evaluate_each(procedure(outcome), X, Y if outcome == "number" else (Y > 0) * 1).table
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
        [name, *share(any_of_ten_rejects, 100, outcome)]
        for name, outcome in {"numbers, MSE": "number", "classes, AUC": "classes"}.items()
    ]
    print(markdown("Ten outcomes of noise", ["outcomes", "each, unadjusted", "any, by Holm"], rows))
