"""What every decision curve is drawn on."""

import pandas as pd

from nestfold.drawing import GREY, ORANGE, Axes


def draw_decision_axes(axes: Axes, curves: pd.DataFrame) -> None:
    """`curves` has a `threshold`, `net_benefit` and `treat_all` for each point of any model."""
    everyone = curves.groupby("threshold")["treat_all"].mean()
    axes.plot(everyone, "--", color=ORANGE, linewidth=1.2, label="Treat all")
    axes.axhline(0, color=GREY, linewidth=0.8, label="Treat none")
    top = max(curves["net_benefit"].max(), everyone.max(), 0.01)
    axes.set(xlabel="Threshold probability", ylabel="Net benefit")
    # Past the highest predicted risk nobody is treated, and there is nothing to see.
    end = min(1, 0.1 + max(curves["threshold"][curves["net_benefit"] != 0], default=1))
    axes.set(xlim=(0, end), ylim=(-0.25 * top, 1.1 * top))
