"""Small tables with text, gaps and a real signal."""

import numpy as np
import pandas as pd


def cohort(task, n=60, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)) * [1, 100, 0.01, 1], columns=list("abcd"))
    X["stage"] = pd.Series(rng.choice(["I", "II", "III"], n), dtype=object)
    signal = (X["a"] + X["b"] / 100 + rng.normal(scale=0.3, size=n)).to_numpy()
    X.loc[::7, "d"] = np.nan
    X.loc[::9, "stage"] = np.nan
    X.loc[3, "stage"] = "seen once"
    if task == "survival":
        times = np.exp(-signal)
        return X, np.array(list(zip(rng.random(n) < 0.8, times, strict=True)), "?,f8")
    if task == "regression":
        return X, signal
    labels = ["no", "yes"] if task == "binary" else ["low", "mid", "high"]
    return X, np.asarray(pd.qcut(signal, len(labels), labels=labels), dtype=object)
