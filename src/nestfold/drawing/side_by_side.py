"""Draws a report's charts on several cores."""

import multiprocessing
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection

from nestfold.drawing.parts import Chart
from nestfold.drawing.rendering import all_forms

Forms = dict[str, dict[str, bytes]]  # by a chart's name, then by suffix
_FEWEST_EACH = 3


def forms_of(charts: Sequence[Chart], cores: int) -> Forms:
    """Only a fork has matplotlib loaded and the charts at hand, and only on Linux is one safe."""
    count = max(1, min(cores, len(charts) // _FEWEST_EACH)) if sys.platform == "linux" else 1
    with ExitStack() as stack:
        pipes = []
        with suppress(OSError):  # whatever no other process draws is drawn here
            for start in range(1, count):
                pipes.append(_started(charts[start::count], stack))
        found = _drawn(charts[::count])
        for pipe in pipes:
            with suppress(EOFError, OSError):
                found |= pipe.recv()
    return found | _drawn([chart for chart in charts if chart.name not in found])


def _drawn(charts: Sequence[Chart]) -> Forms:
    return {chart.name: all_forms(chart) for chart in charts}


def _started(charts: Sequence[Chart], stack: ExitStack) -> Connection:
    ours, theirs = multiprocessing.Pipe(duplex=False)

    def draw() -> None:
        ours.close()  # so that it ends if the parent has
        with suppress(BaseException):
            theirs.send(_drawn(charts))

    process = multiprocessing.get_context("fork").Process(target=draw, daemon=True)
    with theirs, warnings.catch_warnings(action="ignore"):  # of BLAS's threads, which are idle
        process.start()
    for close in (ours.close, process.join, process.kill):
        stack.callback(close)
    return ours
