"""The steps that release 0.1.0 fitted wrongly, whose stored tasks cannot be built on."""

from nestfold.data import GROUPS, TIME, Dataset
from nestfold.design import Design, Step
from nestfold.design.folds.split import has_copies
from nestfold.design.own_folds import fold_settings, tests_every_row
from nestfold.design.steps import cross_validates


def refitted_steps(design: Design) -> list[str]:
    """Those that it gave neither the values that they request nor folds that follow the data."""
    data, steps = design.data, {step for one in design.procedure.examples for step in one.steps}
    given = [step for step in steps if step.requests.names() & data.metadata.keys()]
    if data.metadata.keys() & {GROUPS, TIME}:
        given += [step for step in steps if _has_new_folds(step, data)]
    drawing = [step for step in steps if step.draws_folds or step.takes_structure]
    if drawing and data.groups is None and any(has_copies(s.train) for s in design.outer.splits):
        given += drawing
    return sorted({type(step.estimator).__name__ for step in given})


def _has_new_folds(step: Step, data: Dataset) -> bool:
    """It redrew only the `cv` of a step named ...CV, and then no share."""
    own = step.estimator
    redrawn = cross_validates(own) and not isinstance(own.cv, float)
    return not step.takes_structure and any(
        data.groups is not None or not tests_every_row(holder)
        for holder, name in fold_settings(own)
        if not (redrawn and holder is own and name == "cv")
    )
