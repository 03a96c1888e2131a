"""Coverage of an external validation's intervals, of CV+, and of a clinical study's figures."""

from functools import cache

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

import nestfold as nf
from nestfold.analyses.calibration.censored import CensoredRisks
from nestfold.analyses.calibration.risks import Risks
from nestfold.design.metrics.horizon import FollowUp
from validation.tables import markdown

SIGNAL, HORIZON, THRESHOLD, POPULATION = np.array([0.8, 0.5, 0.3, 0, 0]), 0.6, 0.3, 200_000
# The outcome, rows, rows in a group, and for classes the intercept or else the mean follow-up.
EXTERNAL = {
    "classes, 100 rows, 30% events": ("classes", 100, 1, -1),
    "classes, 400 rows, 10% events": ("classes", 400, 1, -2.6),
    "classes, 50 patients x 4 rows": ("classes", 200, 4, -1),
    "numbers, 100 rows": ("numbers", 100, 1, 0),
    "survival, 150 rows, 12% lost": ("survival", 150, 1, 3),
    "survival, 400 rows, 40% lost": ("survival", 400, 1, 0.75),
}
# Rows, and the noise.
CV_PLUS = {
    "50 rows, normal noise": (50, "normal"),
    "200 rows, normal noise": (200, "normal"),
    "100 rows, log-normal noise": (100, "lognormal"),
}
LEVELS = 0.8, 0.9, 0.95


def draw(kind, n_rows, size, facet, random):
    """A patient's rows share most of their predictors, and a part of their risk."""
    X = random.normal(size=(n_rows // size, 5)).repeat(size, axis=0)
    X = 0.9 * X + np.sqrt(0.19) * random.normal(size=X.shape)
    score = X @ SIGNAL + random.normal(size=n_rows // size).repeat(size) * (size > 1)
    if kind == "classes":
        return X, (random.random(n_rows) < expit(score + facet)) * 1
    if kind == "numbers":
        return X, score + random.normal(size=n_rows)
    event, end = random.exponential(np.exp(-score)), random.exponential(facet, n_rows)
    return X, Surv.from_arrays(event <= end, np.minimum(event, end))


def procedure(kind, columns=None):
    model, metric, horizon = {
        "classes": (LogisticRegression(), "roc_auc", None),
        "numbers": (Ridge(), "rmse", None),
        "survival": (CoxPHSurvivalAnalysis(1.0), "auc_at_horizon", HORIZON),
    }[kind]
    family = nf.grid(model, {}, columns=columns)
    return nf.Procedure(family, metric=metric, inner=2, horizon=horizon)


@cache
def models(name):
    kind, _, size, facet = EXTERNAL[name]
    X, y = draw(kind, 200, size, facet, np.random.default_rng(0))
    return procedure(kind).fit(X, y), procedure(kind, [0]).fit(X, y)


def external_figures(name, number):
    """Number -1 is the population. Censoring is kept in it, since Harrell's C depends on that."""
    kind, n_rows, size, facet = EXTERNAL[name]
    n_rows = POPULATION // (10 if kind == "survival" else 1) if number < 0 else n_rows
    X, y = draw(kind, n_rows, size, facet, np.random.default_rng([1, number + 1]))
    model, simple = models(name)
    found = nf.validate(
        model,
        X,
        y,
        groups=np.arange(n_rows) // size if size > 1 else None,
        risk_thresholds=[THRESHOLD] * (kind != "numbers"),
        against={"simple": simple},
    )
    leads = found.table("comparators")
    parts = [
        found.metrics,
        leads.assign(estimate=leads["difference"], label="lead in " + leads["label"]),
    ]
    if kind != "numbers":
        parts.append(found.table("risk_thresholds"))
    return pd.concat(parts)[["label", "estimate", "low", "high", "warning"]]


def cv_plus_coverage(name, number):
    n_rows, noise = CV_PLUS[name]
    random = np.random.default_rng([2, number])
    X = random.normal(size=(n_rows + 500, 30))
    y = X[:, :5] @ SIGNAL + getattr(random, noise)(size=len(X))
    tuned = nf.Procedure(nf.grid(Ridge(), {"alpha": np.logspace(-1, 3, 9)}), metric="mse")
    result = nf.evaluate(tuned, X[:n_rows], y[:n_rows], extras=["models"], seed=number)
    limits = (nf.prediction_intervals(result, X[n_rows:], level=level) for level in LEVELS)
    return [((own["low"] <= y[n_rows:]) & (y[n_rows:] <= own["high"])).mean() for own in limits]


def nested_figures(number):
    """The jackknife's limits, and what the outer models score on rows without censoring."""
    random = np.random.default_rng([3, number])
    X, y = draw("survival", 200, 1, 1.5, random)
    result = nf.evaluate(
        procedure("survival"), X, y, interval="jackknife", extras=["models"], seed=number
    )
    new, outcomes = draw("survival", 1000, 1, 1e9, random)
    event = outcomes["time"] <= HORIZON
    risks = [model.predict_event_proba(new) for model in nf.outer_models(result)]
    truth = [[roc_auc_score(event, risk), np.mean((event - risk) ** 2)] for risk in risks]
    return result.metrics.assign(truth=np.mean(truth, axis=0))


def false_alarms(number):
    """Two blocks of columns predict equally well, and the hazards are proportional."""
    random = np.random.default_rng([6, number])
    X = random.normal(size=(200, 10))
    y = (random.random(200) < expit(X @ np.tile(SIGNAL, 2) - 1)) * 1
    ours, rival = (procedure("classes", list(block)) for block in (range(5), range(5, 10)))
    result = nf.evaluate(ours, X, y, against={"b": rival}, risk_thresholds=THRESHOLD, seed=number)
    timed = nf.evaluate(procedure("survival"), *draw("survival", 200, 1, 1.5, random), seed=number)
    return {
        "a lead in net benefit": result.table("comparators")["p_value"].iloc[-1] < 0.05,
        "hazards not proportional": nf.calibration(timed).table["p_proportional"].item() < 0.05,
    }


def band_coverage(name, number):
    """The share of the smooth curve's points whose limits hold the truth, for the true risks."""
    kind, n_rows, size, facet = EXTERNAL[name]
    X, y = draw(kind, n_rows, size, facet, np.random.default_rng([7, number]))
    if kind == "classes":
        risks = Risks(expit(X @ SIGNAL + facet), y, np.ones(n_rows))
    else:
        follow_up = FollowUp(y, np.ones(n_rows), HORIZON)
        risks = CensoredRisks.of(-np.expm1(-HORIZON * np.exp(X @ SIGNAL)), follow_up)
    curve = pd.DataFrame(risks.smooth_curve())
    return curve["predicted"].between(curve["low"], curve["high"]).mean()


def _covered(table, truth):
    """The share of samples that hold it, and how many had no interval or a warning."""
    given = table.dropna(subset="low")
    share = ((given["low"] <= truth) & (truth <= given["high"])).mean()
    return f"{share:.1%}", f"{1 - (given['warning'] == '').sum() / len(table):.0%}"


def print_tables(count, jobs):
    def over(function, sets, *arguments):
        return Parallel(jobs)(delayed(function)(*arguments, n) for n in range(count or sets))

    rows = []
    for name in EXTERNAL:
        truths = external_figures(name, -1).set_index("label")["estimate"]
        found = pd.concat(over(external_figures, 600, name)).groupby("label", sort=False)
        rows += [[name, label, *_covered(own, truths[label])] for label, own in found]
    headings = ["setting", "figure", "covered", "warned or none"]
    print(markdown("External validation", headings, rows))
    rows = [
        [name, *(f"{share:.1%}" for share in np.mean(over(cv_plus_coverage, 200, name), axis=0))]
        for name in CV_PLUS
    ]
    print(markdown("CV+", ["setting", *(f"at {level:.0%}" for level in LEVELS)], rows))
    found = pd.concat(over(nested_figures, 400)).groupby("label", sort=False)
    rows = [[label, *_covered(own, own["truth"].mean())] for label, own in found]
    print(markdown("Nested figures at a horizon", headings[1:], rows))
    rows = [
        [name, f"{np.mean(over(band_coverage, 600, name)):.1%}"]
        for name, (kind, _, size, _) in EXTERNAL.items()
        if kind != "numbers" and size == 1
    ]
    print(markdown("The calibration curve's band", ["setting", "covered"], rows))
    shares = pd.DataFrame(over(false_alarms, 600)).mean()
    rows = [[name, f"{share:.1%}"] for name, share in shares.items()]
    print(markdown("False alarms at 5%", ["finding", "share"], rows))
