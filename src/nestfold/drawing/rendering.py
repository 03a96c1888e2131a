"""Turns a Chart into a matplotlib figure and files, in the report's own style."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib.style
import pandas as pd
from matplotlib import font_manager, rcsetup, ticker
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from nestfold.drawing.marks import INK, PALETTE, legend_above
from nestfold.drawing.parts import Chart
from nestfold.errors import NestfoldError
from nestfold.paths import expanded
from nestfold.store.files import read_if_there, write_whole
from nestfold.tables.writing import as_csv

_WIDTH = 4.6  # inches: still legible when a phone scales it down
_STYLE = {
    "axes.edgecolor": "#8a919c",
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": rcsetup.cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "figure.labelsize": 9,
    "figure.titlesize": 9.5,
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
    "savefig.dpi": 300,
    "svg.fonttype": "none",  # text stays text, so a browser finds glyphs for any script
    "text.color": INK,
    "text.parse_math": False,
}
for _axis in ("xtick", "ytick"):
    _STYLE |= {f"{_axis}.color": "#8a919c", f"{_axis}.labelcolor": INK, f"{_axis}.labelsize": 8.5}
_CJK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei"),  # Linux
    *("Arial Unicode MS", "Hiragino Sans"),  # macOS
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),  # Windows
)
_NO_GLYPH = "Glyph .* missing|Matplotlib currently does not support"
_SAVING: dict[str, dict[str, Any]] = {
    "svg": {"metadata": dict.fromkeys(("Creator", "Date", "Format", "Type"))},
    "png": {"pil_kwargs": {"compress_level": 3}},
}


@dataclass(frozen=True, eq=False, repr=False)
class Drawing:
    """One figure of the report.

    Attributes
    ----------
    figure : matplotlib.figure.Figure
        Drawn on first use, and yours to change.
    table : DataFrame
        The numbers behind it.
    caption : str
    """

    _chart: Chart

    @property
    def caption(self) -> str:
        return self._chart.caption

    @property
    def table(self) -> pd.DataFrame:
        return self._chart.table.copy()

    @cached_property
    def figure(self) -> Figure:
        with self._styled():
            figure = self._drawn()
            # Ticks are made lazily. Making them now gives them this style wherever they are shown.
            for text in figure.findobj(Text):
                text.set_parse_math(False)
        return figure

    def _drawn(self) -> Figure:
        figure = Figure((_WIDTH, self._chart.height), layout="constrained")
        self._chart.draw(figure.subplots(**self._chart.panels))
        if not figure.legends and figure.axes[0].get_legend_handles_labels()[0]:
            legend_above(figure.axes[0])
        _use_plain_log_labels(figure)
        return figure

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the figure in the format of the path's suffix, and its table beside it as CSV."""
        path = expanded(path)
        kind, beside = path.suffix.lower().removeprefix("."), path.with_suffix(".csv")
        if kind not in FigureCanvasBase.get_supported_filetypes():
            raise NestfoldError(
                f"{path.name!r} does not name a format for a figure.",
                "End the name in .svg, .pdf, .png or .tiff.",
            )
        if _holds_another_table(beside, self._chart.table):
            raise NestfoldError(
                f"The figure's table would replace {beside}, which holds something else.",
                "Give the figure another name.",
            )
        content, complete = self._rendered(kind)
        if not complete and kind != "svg":
            warnings.warn(
                f"No installed font has all the characters in {path.name}. Save it as SVG, or "
                "install a font for them, such as Noto Sans CJK.",
                stacklevel=2,
            )
        write_whole({path: content, beside: as_csv(self._chart.table)})
        return path

    def _rendered(self, kind: str) -> tuple[bytes, bool]:
        """The file's content, and whether the fonts had every character."""
        figure = self.figure
        with self._styled(), warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", _NO_GLYPH)
            content = _saved(figure, kind)
        others = [one for one in caught if not re.match(_NO_GLYPH, str(one.message))]
        for one in others:
            warnings.warn(one.message, stacklevel=3)
        return content, len(others) == len(caught)

    @contextmanager
    def _styled(self) -> Iterator[None]:
        own: Any = _STYLE | {"font.family": _fonts(), "svg.hashsalt": self._chart.name}
        with matplotlib.style.context(["default", own]):
            yield

    def _repr_svg_(self) -> str:
        return self._rendered("svg")[0].decode()

    def __repr__(self) -> str:
        return f"<figure {self._chart.name!r}>"


def as_svg(chart: Chart) -> str:
    return Drawing(chart)._repr_svg_()


def all_forms(chart: Chart) -> dict[str, bytes]:
    """A chart's files by suffix, from laying it out once."""
    drawing = Drawing(chart)
    with drawing._styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", _NO_GLYPH)
        figure = drawing._drawn()
        ConstrainedLayoutEngine().execute(figure)  # savefig would draw once more to do it
        figure.set_layout_engine(None)
        files = {kind: _saved(figure, kind) for kind in ("svg", "png")}
    return files | {"csv": as_csv(chart.table)}


def _saved(figure: Figure, kind: str) -> bytes:
    figure.savefig(stream := io.BytesIO(), format=kind, **_SAVING.get(kind, {}))
    return stream.getvalue()


def _holds_another_table(path: Path, table: pd.DataFrame) -> bool:
    start = (read_if_there(path) or b"")[:10_000].decode("utf-8-sig", errors="replace")
    return bool(start) and next(csv.reader(start.splitlines())) != [*map(str, table.columns)]


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.fontManager.get_font_names())
    return ["sans-serif", *(name for name in _CJK_FONTS if name in installed)]


def _use_plain_log_labels(figure: Figure) -> None:
    """matplotlib labels a log axis with mathematics, which is switched off here."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), ticker.LogFormatter):
                axis.set_major_formatter("{x:g}")
            if isinstance(axis.get_minor_formatter(), ticker.LogFormatter):
                axis.set_minor_locator(ticker.NullLocator())
