"""An interval for any figure of held-out predictions, by leaving out each row or group in turn."""

from nestfold.analyses.jackknife.combining import Jackknife, jackknife
from nestfold.analyses.jackknife.forms import OfMeans, Rate, Share
from nestfold.analyses.jackknife.limits import FIGURE_COLUMNS, Figure, difference_figure, figure_of
from nestfold.analyses.jackknife.parts import as_reported, for_parts

__all__ = [
    "FIGURE_COLUMNS", "Figure", "Jackknife", "OfMeans", "Rate", "Share",
    "as_reported", "difference_figure", "figure_of", "for_parts", "jackknife",
]  # fmt: skip
