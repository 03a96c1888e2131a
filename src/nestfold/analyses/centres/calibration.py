"""Each centre's calibration curve."""

from collections.abc import Iterator
from itertools import cycle

import pandas as pd

from nestfold.analyses.calibration.probabilities import risks_of, why_no_calibration
from nestfold.drawing import GREY, Axes, Chart, marks
from nestfold.drawing.phrases import event_words
from nestfold.results import Record

_FEWEST_ROWS, _MOST_DRAWN = 30, 12
_COLOURS = [one for one in marks.PALETTE if one != GREY]
_STYLES = ("-", "-.", ":")


def calibration_charts(result: Record) -> Iterator[Chart]:
    if result.info.task == "multiclass" or why_no_calibration(result):
        return
    every = risks_of(result, ["group", "repeat"])
    sets = {key["group"]: own for key, own in every if key["repeat"] == 0}
    curves = [
        pd.DataFrame({"centre": centre} | risks.smooth_curve())
        for centre, risks in sorted(sets.items(), key=lambda one: -len(one[1].risk))
        if len(risks.risk) >= _FEWEST_ROWS and pd.notna(risks.event).all()
    ]
    if not curves:
        return
    drawn = curves[:_MOST_DRAWN]

    def draw(axes: Axes) -> None:
        end = max(0.05, *(one[["predicted", "observed"]].max(axis=None) for one in drawn))
        axes.plot([0, end], [0, end], "--", color=GREY, linewidth=0.8)
        names = marks.labels([one["centre"].iloc[0] for one in drawn], 16)
        for place, (one, name, colour) in enumerate(zip(drawn, names, cycle(_COLOURS))):
            style = _STYLES[place // len(_COLOURS)]
            axes.plot(one["predicted"], one["observed"], style, color=colour, label=name)
            if len(drawn) <= len(_COLOURS):
                axes.fill_between(
                    one["predicted"], one["low"], one["high"], color=colour, alpha=0.08, lw=0
                )
        axes.set(xlabel="Predicted probability", ylabel="Observed proportion")

    caption = (
        f"Smooth calibration curves for {event_words(result)} at each centre"
        + ", with pointwise 95% limits" * (len(drawn) <= len(_COLOURS))
        + ", in the first repeat" * (result.outer.n_repeats > 1)
        + ". The diagonal is the ideal."
    )
    if len(drawn) < len(sets):
        caption += (
            f" Only {len(drawn)} of {len(sets)} are drawn: the largest with {_FEWEST_ROWS} rows"
            f"{' and follow-up to the horizon' * (not result.info.classes)}."
        )
    yield Chart("centres_calibration", caption, pd.concat(curves, ignore_index=True), draw, 4.2)
