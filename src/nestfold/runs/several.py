"""Carries out a design for each of several outcomes, sharing the work that reads only X."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from nestfold.analyses.base import Extra
from nestfold.data import Dataset
from nestfold.design import Design, check_fit_count
from nestfold.engine.together import Known, most_together, work_together
from nestfold.errors import NestfoldError
from nestfold.results import Record
from nestfold.runs.evaluation import carry_out, coordinating, job_of, stored_result
from nestfold.runs.provenance import make_manifest
from nestfold.runs.resources import Resources
from nestfold.store.manifest import MANIFEST, read_manifest, refuse_changes
from nestfold.store.outcomes import begin_outcomes, shared_work_folder

Asked = tuple[Design, Sequence[Extra]]


@contextmanager
def naming_outcome(name: str) -> Iterator[None]:
    try:
        yield
    except NestfoldError as error:
        raise NestfoldError((f"The outcome {name!r}: ", error.message)) from error


def carry_out_each(asked: Mapping[str, Asked], resources: Resources) -> dict[str, Record]:
    alike: dict[Hashable, list[str]] = {}
    firsts: dict[int, Dataset] = {}
    for name, (design, extras) in asked.items():
        if (data := firsts.setdefault(id(design.data.X), design.data)) is not design.data:
            design.data.take_over(data)  # or each would keep a frame's numbers for itself
        with naming_outcome(name):
            check_fit_count(sum(extra.fits(design) for extra in extras))
        alike.setdefault(_all_but_the_outcome(design), []).append(name)
    folders = begin_outcomes(resources.folder, list(asked)) if resources.folder else {}
    own = {name: replace(resources, run_dir=folders.get(name)) for name in asked}
    records = {}
    for name in folders:  # all before any fit, or one folder could come to hold two studies
        with naming_outcome(name):
            if stored := _finished(*asked[name], own[name]):
                records[name] = stored
    for names in alike.values():
        first, waiting = asked[names[0]][0], iter(names)
        size = most_together(job := job_of(first, resources))
        while batch := list(islice(waiting, size)):
            known = [Known() for _ in batch]
            # With the finished ones, so that the work has the keys under which it was kept.
            if sum(name not in records for name in batch) > 1:
                known = _together([asked[name][0] for name in batch], own[batch[0]])
            for name in batch:
                tasks = known.pop(0)
                with naming_outcome(name):
                    if name not in records:
                        records[name] = carry_out(*asked[name], own[name], tasks, job)
    return {name: records[name] for name in asked}


def _finished(design: Design, extras: Sequence[Extra], resources: Resources) -> Record | None:
    """Refuses a directory that another call began."""
    stored, folder = stored_result(design, extras, resources), resources.folder
    if not stored and folder and (folder / MANIFEST).exists():
        manifest = make_manifest(design, resources.time_limit)
        refuse_changes(folder, read_manifest(folder), manifest, fitting=True)
    return stored


def _together(designs: Sequence[Design], resources: Resources) -> list[Known]:
    """`resources` are the first outcome's."""
    folder = resources.folder and shared_work_folder(resources.folder)
    with coordinating(designs[0], (), replace(resources, run_dir=folder)) as coordinator:
        fits = sum(design.n_fits for design in designs)
        coordinator.progress.begin(f"{len(designs):,} outcomes together", fits)
        return work_together(coordinator, designs)


def _all_but_the_outcome(design: Design) -> Hashable:
    data, procedure = design.data, design.procedure
    scorings = [
        (one.metric.name, one.aggregate, one.positive, one.per_group, one.skips)
        for one in (procedure.scoring, *procedure.also)
    ]
    return repr(
        [
            {name: digest for name, digest in data.fingerprints.items() if name != "y"},
            [data.outcome.type, data.outcome.values.dtype, data.outcome.classes.tolist()],
            [design.outer.digest, *(one.inner and one.inner.digest for one in design.splits)],
            [(one.key, [step.key for step in one.steps]) for one in procedure.examples],
            procedure.columns,
            scorings,
        ]
    )
