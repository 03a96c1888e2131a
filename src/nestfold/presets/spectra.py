"""Scatter correction and derivatives for spectra, from chemotools."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nestfold.errors import InPython, NestfoldError, Option, listing, require
from nestfold.presets.preprocessing import text_columns

SKIPPED = "passthrough"
FEWEST_POINTS = 20
_WINDOWS = (7, 15, 31)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def spectral_choices(n_points: int) -> dict[str, list[Any]]:
    """For each step, what to try, from the simplest on."""
    scatter = require("chemotools.scatter", "spectra", "The preset 'spectra'")
    smoother = require("chemotools.derivative", "spectra", "The preset 'spectra'").SavitzkyGolay
    corrections = scatter.StandardNormalVariate(), scatter.MultiplicativeScatterCorrection()
    derivatives = [
        smoother(window_length=window, polyorder=2, deriv=order, mode="interp")
        for order in (1, 2)
        for window in reversed(_WINDOWS)
        if window <= max(n_points // 5, _WINDOWS[0])
    ]
    return {"scatter": [SKIPPED, *corrections], "derivative": [SKIPPED, *derivatives]}


def strangers(names: Sequence[str]) -> list[str]:
    """The few names that stand out among many that differ only in a number."""
    patterns = [_NUMBER.sub("0", name) for name in names]
    [(usual, count)] = Counter(patterns).most_common(1)
    if count < max(FEWEST_POINTS, 0.8 * len(names)):
        return []
    return [name for name, own in zip(names, patterns, strict=True) if own != usual]


def check_spectrum(frame: pd.DataFrame, keep: Sequence[Any]) -> None:
    """Derivatives read neighbouring columns, and scatter correction the whole row."""
    names = [str(name) for name in frame.columns]
    if len(keep):
        raise NestfoldError(
            ("The preset 'spectra' takes a spectrum alone, so it has no ", Option("keep"), "."),
            "Use 'ridge' for a spectrum with covariates.",
        )
    if others := text_columns(frame) or strangers(names):
        remedy = "Leave them out with ", Option("drop"), ", or give each as another ", Option("y")
        raise NestfoldError(
            f"The preset 'spectra' takes a spectrum alone, but is also given {listing(others)}.",
            (InPython("Leave them out of X, or give the spectrum's as columns=", remedy), "."),
        )
    if len(names) < FEWEST_POINTS:
        raise NestfoldError(
            f"The preset 'spectra' needs {FEWEST_POINTS} points or more, not {len(names)}.",
            "Use 'pls'.",
        )
    found = [_NUMBER.findall(name) for name in names]
    if all(len(own) == 1 for own in found):
        steps = np.sign(np.diff([float(own) for [own] in found]))
        if len(turns := np.flatnonzero(steps != steps[0])):
            raise NestfoldError(
                f"The spectrum's columns are out of order: {names[turns[0] + 1]!r} follows "
                f"{names[turns[0]]!r}.",
                "Sort them by wavelength, as numbers.",
            )
