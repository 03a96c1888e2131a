"""Observed survival, by predicted risk."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nestfold.analyses.reading import fold_sizes
from nestfold.drawing import BLUE, GREY, ORANGE, Axes, Chart, marks
from nestfold.drawing.phrases import is_external, tested
from nestfold.results import Record

_THIRDS = {"low": BLUE, "middle": GREY, "high": ORANGE}
_SMALLEST_RANKED_FOLD = 6


def survival_chart(result: Record, held_out: pd.DataFrame) -> Chart:
    # Risk scores of different models need not share a scale, so they are ranked within splits.
    within = fold_sizes(result).median() >= _SMALLEST_RANKED_FOLD
    risks = held_out.groupby(["repeat", "fold"] if within else ["repeat"])["y_pred"]
    place = (risks.rank() - 0.5) / risks.transform("size")
    once = held_out.assign(third=(3 * place).astype(int)).drop_duplicates("row")
    curves = [
        _kaplan_meier(rows).assign(risk=list(_THIRDS)[third])
        for third, rows in once.groupby("third")
    ]
    table = pd.concat(curves, ignore_index=True)[["risk", "time", "at_risk", "events", "survival"]]

    def draw(panels: Sequence[Axes]) -> None:
        axes, counts = panels
        axes.set(xlim=(0, 1.02 * table["time"].max() or 1), ylim=(0, 1.02))
        ticks = [tick for tick in axes.get_xticks() if 0 <= tick <= table["time"].max()]
        for row, (risk, curve) in enumerate(table.groupby("risk", sort=False)):
            drawn, colour = curve.iloc[marks.spread(len(curve), 1000)], _THIRDS[risk]
            x, y = np.r_[0, drawn["time"]], np.r_[1, drawn["survival"]]
            axes.step(x, y, colour, where="post", label=f"{risk.capitalize()} risk")
            at_risk = np.r_[curve["at_risk"], 0][np.searchsorted(curve["time"], ticks)]
            for tick, count in zip(ticks, at_risk, strict=True):
                counts.text(tick, row, f"{count:,.0f}", c=colour, ha="center", va="center", size=8)
        if result.info.horizon is not None:
            axes.axvline(result.info.horizon, color=GREY, linewidth=0.9, linestyle=":")
        counts.set_yticks(range(table["risk"].nunique()), table["risk"].unique())
        axes.tick_params(labelbottom=True)
        axes.set(xlabel=marks.role_name(result, "target", "Time"), ylabel="Share free of the event")
        counts.set_ylim(2.5, -0.5)
        counts.set_title("At risk", size=8.5)
        counts.spines[:].set_visible(False)
        counts.tick_params(length=0, labelbottom=False, pad=14)

    unit = result.info.unit
    caption = f"Kaplan-Meier curves of the {tested(result)} {unit}s, in thirds of predicted risk"
    ranked = " within each outer split." if within else ", pooled because the folds are small."
    caption += "." if is_external(result) else ranked
    caption += " The dotted line is the horizon." * (result.info.horizon is not None)
    caption += f" Each {unit} counts once, with its first prediction." * (len(once) < len(held_out))
    panels = {"nrows": 2, "sharex": True, "height_ratios": [5, 1]}
    return Chart("survival", caption, table, draw, panels=panels)


def _kaplan_meier(rows: pd.DataFrame) -> pd.DataFrame:
    sums = rows.assign(events=rows["event"] * rows["weight"]).groupby("y_true")
    leaving, events = sums["weight"].sum(), sums["events"].sum()
    at_risk = leaving.iloc[::-1].cumsum().iloc[::-1]
    curve = {"at_risk": at_risk, "events": events, "survival": (1 - events / at_risk).cumprod()}
    return pd.DataFrame(curve).rename_axis("time").reset_index()
