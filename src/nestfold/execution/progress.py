"""A bar on standard error, with the time left."""

import sys
from time import monotonic
from typing import Any

_REDRAW_SECONDS = 0.1


class Progress:
    def __init__(self, shown: bool | None) -> None:
        """By default the bar is shown in a terminal or a notebook, and not in a log."""
        interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._shown = interactive if shown is None else shown
        self._bar: Any = None
        self._stage: Any = None
        self._drawn_at = 0.0

    def begin(self, title: str, fits: int) -> None:
        if not self._shown:
            return
        from rich import progress
        from rich.console import Console

        if self._bar is None:
            self._bar = progress.Progress(
                progress.TextColumn("{task.description}"),
                progress.BarColumn(),
                progress.TextColumn("{task.completed:,.0f} of {task.total:,.0f} fits,"),
                progress.TimeRemainingColumn(),
                progress.TextColumn("left"),
                console=Console(stderr=True),
                speed_estimate_period=3600,
                redirect_stdout=False,
                auto_refresh=False,  # its thread would rule out forks
            )
            self._bar.start()
        self._stage = self._bar.add_task(title, total=fits)

    def advance(self, fits: int) -> None:
        if self._bar is not None:
            self._bar.advance(self._stage, fits)
            self._draw()

    def skip(self, fits: int) -> None:
        """Count work found in the run directory, without letting it inflate the speed."""
        if self._bar is not None:
            self._bar.tasks[-1].completed += fits
            self._draw()

    def _draw(self) -> None:
        if monotonic() - self._drawn_at > _REDRAW_SECONDS or not self._bar.tasks[-1].remaining:
            self._bar.refresh()
            self._drawn_at = monotonic()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
