"""What carrying out a design would take."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from nestfold.analyses.base import Extra
from nestfold.analyses.comparators.fits import Comparators
from nestfold.design import Design, check_fit_count, count_fits
from nestfold.engine.foresight import foreseen_uses
from nestfold.engine.schedule import make_branches
from nestfold.runs.resources import Resources
from nestfold.store.directory import check_folder
from nestfold.store.task_result import ShortcutUse


def planned_fits(design: Design, extras: Sequence[Extra], resources: Resources) -> dict[str, int]:
    """The fits that plain loops would make, by what they are for."""
    fits = {"inner fits and refits": design.n_fits}
    fits |= {f"for {extra.name}": count for extra in extras if (count := extra.fits(design))}
    if resources.folder:
        check_folder(resources.folder)
        others = [
            own for one in extras if isinstance(one, Comparators) for own in one.designs.values()
        ]
        fits["for the final model"] = sum(
            count_fits(own.procedure, [own.all_rows]) for own in (design, *others)
        )
    check_fit_count(sum(fits.values()))
    return fits


def planned_shortcuts(design: Design) -> pd.DataFrame:
    procedure, served = design.procedure, Counter[ShortcutUse]()
    candidates = {} if procedure.black_box else dict(enumerate(procedure.examples))
    for branch in make_branches(procedure, candidates):
        for use, count in foreseen_uses(design, branch):
            served[use] += count
    rows = [(*key, count) for key, count in served.items()]
    return pd.DataFrame(rows, columns=["shortcut", "guarantee", "declined", "candidates"])
