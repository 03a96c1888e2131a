"""Predictions from a published equation, with no more than a spreadsheet would do."""

import numpy as np
import pandas as pd


def total(equation, X):
    """The intercept, plus a term for each further row."""
    found = np.zeros(len(X))
    for column, level, coefficient, if_missing in equation.iloc[:, :4].to_numpy():
        if column == "(intercept)":
            found += coefficient
        elif column != "(baseline survival)":
            missing = X[column].isna().to_numpy()
            values = X[column].astype(object).mask(missing, if_missing)
            if pd.isna(level):
                found += coefficient * values.to_numpy(float)
            elif level == "(missing)":
                found += coefficient * missing
            elif level == "(other)":
                listed = equation["level"][equation["column"] == column]
                found += coefficient * ~values.isin(listed).to_numpy()
            else:
                found += coefficient * (values == level).to_numpy()
    return found


def risk(equation, X):
    [survival] = equation["coefficient"][equation["column"] == "(baseline survival)"]
    return 1 - survival ** np.exp(total(equation, X))
