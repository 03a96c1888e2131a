"""The steps that release 0.1.0 fitted wrongly, whose stored tasks cannot be built on."""

from nestfold.data import GROUPS, TIME
from nestfold.design import Design
from nestfold.design.steps import cross_validates, takes_folds


def refitted_steps(design: Design) -> list[str]:
    """Release 0.1.0 fitted these without, so its tasks must not be mixed with new ones."""
    data, steps = design.data, {step for one in design.procedure.examples for step in one.steps}
    structured = data.metadata.keys() & {GROUPS, TIME}
    given = [step for step in steps if step.requests.names() & data.metadata.keys()]
    redrawn = [step for step in steps if structured and takes_folds(step.estimator, data)]
    given += [step for step in redrawn if not cross_validates(step.estimator)]
    return sorted({type(step.estimator).__name__ for step in given})
