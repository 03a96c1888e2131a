"""Each declared comparator as fitted on all rows, to publish and to validate beside the model."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from nestfold.analyses.final_model.equation import EQUATION
from nestfold.design import Design
from nestfold.engine import Runner, choose_final, in_order
from nestfold.engine.equation import Equation
from nestfold.engine.final_model import EQUATION_ARRAY, ModelTask
from nestfold.errors import NestfoldError
from nestfold.results import Schema, Tables
from nestfold.store.model_file import PICKLE
from nestfold.store.task_result import TaskResult
from nestfold.wording import one_line

COMPARATOR_MODELS = Schema("comparator_models", f"comparator selected link failure {PICKLE}")
COMPARATOR_EQUATIONS = replace(
    EQUATION, name="comparator_equations", columns=f"comparator {EQUATION.columns}"
)


def final_models(comparators: Sequence[tuple[str, Design, Runner]]) -> Tables:
    rows, equations = [], []
    for name, design, runner in comparators:
        selected, done = _fitted(design, runner)
        if done.failures:
            rows.append((name, selected, "", done.failures[0][1], b""))
            continue
        equation = Equation.unpacked(done.arrays[EQUATION_ARRAY].tobytes())
        rows.append((name, selected, equation.link or "", "", done.arrays[PICKLE].tobytes()))
        equations += [equation.table().assign(comparator=name)] * (not equation.obstacle)
    table = pd.concat(equations or [Equation().table().assign(comparator="")], ignore_index=True)
    return {
        COMPARATOR_MODELS: pd.DataFrame(rows, columns=COMPARATOR_MODELS.columns.split()),
        COMPARATOR_EQUATIONS: table.filter(COMPARATOR_EQUATIONS.columns.split()),
    }


def _fitted(design: Design, runner: Runner) -> tuple[str, TaskResult]:
    try:
        winner = choose_final(runner, design.all_rows).candidate
    except NestfoldError as error:
        return "", TaskResult(failures=[(0, one_line(str(error), 600))])
    return winner.label, in_order(runner, [ModelTask(winner)])[0]
