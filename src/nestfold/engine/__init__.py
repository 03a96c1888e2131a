"""Schedules, fits and selects. Tasks carry row positions, and results are plain arrays."""

from nestfold.engine.beside import Beside
from nestfold.engine.fitting import REFIT, Fitter
from nestfold.engine.job import Job, make_job
from nestfold.engine.loop import Choice, Refitted, choose_final, cross_validate
from nestfold.engine.outer_scores import OuterScores
from nestfold.engine.work import Runner, in_order

__all__ = [
    "REFIT", "Beside", "Choice", "Fitter", "Job", "OuterScores", "Refitted", "Runner",
    "choose_final", "cross_validate", "in_order", "make_job",
]  # fmt: skip
