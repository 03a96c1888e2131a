"""Keeps each outer split's refitted winner."""

from collections.abc import Sequence
from dataclasses import dataclass

from nestfold.analyses.base import Analysis, Extra
from nestfold.design import Design
from nestfold.engine import Refitted, Runner, in_order
from nestfold.engine.final_model import ModelTask
from nestfold.errors import NestfoldError, Option
from nestfold.results import Schema, Tables, split_columns
from nestfold.store.model_file import PICKLE

MODELS = Schema("models", f"repeat fold selected failure {PICKLE}")
MOST_MODELS = 1_000


@dataclass(frozen=True)
class Models(Extra):
    name = "models"
    title = "Outer models"

    def fits(self, design: Design) -> int:
        if (count := len(design.splits)) > MOST_MODELS:
            raise NestfoldError(
                f"The extra 'models' keeps up to {MOST_MODELS:,} models, not {count:,}.",
                ("Use fewer ", Option("outer"), " folds or ", Option("repeats"), "."),
            )
        return count

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        done = in_order(runner, [ModelTask(one.choice.candidate, one.nested) for one in refitted])
        table = MODELS.of(
            *split_columns([one.split for one in refitted], 1).values(),
            [one.choice.candidate.label for one in refitted],
            [one.failures[0][1] if one.failures else "" for one in done],
            [b"" if one.failures else one.arrays[PICKLE].tobytes() for one in done],
        )
        return {MODELS: table}


ANALYSIS = Analysis(extras=[Models])
