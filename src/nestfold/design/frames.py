"""Where the data frames that `set_output` asks for can be left unmade."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from sklearn.base import clone

from nestfold.arrays import Estimator
from nestfold.design.private_api import output_container
from nestfold.design.steps import Step, is_chain

# One reads a frame's categories, and the others fail when asked for a frame.
_TELLING = {("categorical_features", "from_dtype"), ("sparse_output", True), ("encode", "onehot")}


def on_arrays(steps: Sequence[Step]) -> tuple[Step, ...]:
    """These steps, without the frames that none of them can tell from arrays."""
    if not any(step.gives_frames for step in steps):
        return tuple(steps)
    last = max((place for place, step in enumerate(steps) if _minds_frames(step)), default=0)
    return (*steps[:last], *(_unread(step) if step.gives_frames else step for step in steps[last:]))


def giving_arrays(estimator: Estimator) -> Estimator:
    able = hasattr(estimator, "set_output")
    return estimator.set_output(transform="default") if able else estimator


def mixes_containers(step: Step) -> bool:
    """Whether it joins frames by their indexes, while some part gives arrays and loses them."""
    inside = (one for one in step.parts if hasattr(one, "transform") and not is_chain(one))
    own = output_container(step.estimator)
    return own != "default" and any(output_container(one) != own for one in inside)


@lru_cache(256)
def _minds_frames(step: Step) -> bool:
    """Whether it may do otherwise if the steps up to it, and it too, give arrays."""
    searches = step.draws_folds  # and so may swap in any step
    return (step.reads_names or searches or mixes_containers(step)) or any(
        isinstance(value, str | bool) and (key.rpartition("__")[2], value) in _TELLING
        for key, value in step.estimator.get_params().items()
    )


@lru_cache(256)
def _unread(step: Step) -> Step:
    """This step where nothing after it can tell frames from arrays."""
    marked = replace(step, key=f"{step.key} unread", frames_unread=True)
    if _minds_frames(step):
        return marked
    estimator = giving_arrays(clone(step.estimator))
    return replace(marked, estimator=estimator, gives_frames=False, flat=False)
