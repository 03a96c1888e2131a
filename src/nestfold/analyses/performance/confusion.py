"""Predicted against true classes."""

import numpy as np
import pandas as pd

from nestfold.analyses.reading import class_places, positive_place
from nestfold.arrays import Array
from nestfold.drawing import BLUE, Axes, Chart, marks
from nestfold.drawing.phrases import tested
from nestfold.results import Record
from nestfold.results.tables import PREDICTIONS

_CLASSES_ANNOTATED = 10
_CLASSES_NAMED = 20


def confusion_chart(result: Record, held_out: pd.DataFrame) -> Chart:
    classes, repeats = result.info.classes, result.outer.n_repeats
    size = len(classes)
    true, called = (class_places(held_out[name], classes) for name in ("y_true", "y_pred"))
    counts = np.bincount(true * size + called, held_out["weight"], size * size) / repeats
    counts = counts.reshape(size, size)
    with np.errstate(invalid="ignore"):
        shares = counts / counts.sum(axis=1, keepdims=True)
    table = pd.MultiIndex.from_product([classes, classes], names=["y_true", "y_pred"])
    table = table.to_frame(index=False).assign(count=counts.ravel(), share=shares.ravel())

    digits = 1 if counts.max() >= 10 else 3  # weights may sum to one

    def draw(axes: Axes) -> None:
        from matplotlib.colors import LinearSegmentedColormap

        colours = LinearSegmentedColormap.from_list("", ["#f6f9fc", BLUE])
        edges = np.arange(size + 1) - 0.5
        mesh = axes.pcolormesh(edges, edges, shares, cmap=colours, vmin=0, vmax=1)
        mesh.set_rasterized(size > _CLASSES_NAMED)
        if size > _CLASSES_ANNOTATED:
            axes.figure.colorbar(mesh, label="Share of the true class")
        for row, column in np.argwhere(np.isfinite(shares) & (size <= _CLASSES_ANNOTATED)):
            count, share = counts[row, column], shares[row, column]
            text = f"{count:,.0f}" if count.is_integer() or count >= 100 else f"{count:.{digits}f}"
            text += f" ({share:.0%})" * (size <= 3)
            ink, points = "white" if share > 0.6 else marks.INK, 9 if size <= 6 else 7
            axes.text(column, row, text, color=ink, fontsize=points, ha="center", va="center")
        named = range(0, size, -(-size // _CLASSES_NAMED))
        names = marks.labels((classes[place] for place in named), 14)
        crowded = len(names) * max(map(len, names)) > 42
        axes.set_xticks(named, names, rotation=90 if crowded else 0)
        axes.set_yticks(named, names)
        axes.set(xlabel="Predicted class", ylabel="True class", ylim=(size - 0.5, -0.5))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)

    amounts = "Summed weights of" if "sample_weight" in result.info.fingerprints else "Counts of"
    mean = f", as the mean of the {repeats:,} repeats" if repeats > 1 else ""
    caption = (
        f"{amounts} {tested(result)} {result.info.unit}s by true and predicted class{mean}. "
        f"Shading gives the share of the true class. {_cut_off(result)}"
    )
    return Chart("confusion", caption, table, draw)


def _cut_off(result: Record) -> str:
    """What the predictions show of the rule that made their labels."""
    info, table = result.info, result.predictions
    called, chosen = table["y_pred"], result.candidates.loc[result.folds["selected"], "params"]
    proba = table.reindex(columns=PREDICTIONS.titles(info.classes)).to_numpy(float)
    of_called = proba[np.arange(len(table)), class_places(called, info.classes)]
    likeliest, positive = of_called >= proba.max(axis=1) - 1e-9, f"{info.positive!r}"
    cuts = [own.get("threshold") for own in chosen]
    if info.task != "binary":
        words = "A row gets its likeliest class." if likeliest.all() else ""
    elif all(isinstance(cut, float) for cut in cuts) and _follows(result, proba, cuts):
        shown = " to ".join(dict.fromkeys(f"{cut:g}" for cut in (min(cuts), max(cuts))))
        words = f"A row is called {positive} from the probability that its split chose, {shown}."
    elif likeliest.all():
        words = f"A row is called {positive} above a probability of 0.5."
    else:
        score = table.get("score", np.nan) * np.where(called == info.positive, 1, -1)
        words = f"A row is called {positive} above a decision score of 0." * bool(
            (score >= 0).all()
        )
    return words or "The labels are each winner's own, and follow no one cut-off."


def _follows(result: Record, proba: Array, cuts: list[float]) -> bool:
    risk = proba[:, positive_place(result)] - np.repeat(cuts, result.folds["n_test"])
    return bool(((risk >= 0) == (result.predictions["y_pred"] == result.info.positive)).all())
