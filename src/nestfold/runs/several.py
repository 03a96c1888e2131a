"""Carries out a design for each of several outcomes, sharing the work that reads only X."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from nestfold.analyses.base import Extra
from nestfold.design import Design, check_fit_count
from nestfold.engine.together import Known, most_together, work_together
from nestfold.errors import NestfoldError
from nestfold.results import Record
from nestfold.runs.evaluation import carry_out, coordinating, job_of, stored_result
from nestfold.runs.resources import Resources
from nestfold.store.outcomes import begin_outcomes

Asked = tuple[Design, Sequence[Extra]]


def carry_out_each(asked: Mapping[str, Asked], resources: Resources) -> dict[str, Record]:
    for design, extras in asked.values():
        check_fit_count(sum(extra.fits(design) for extra in extras))
    folders = begin_outcomes(resources.folder, list(asked)) if resources.folder else {}
    own = {name: replace(resources, run_dir=folders.get(name)) for name in asked}
    alike: dict[Hashable, list[str]] = {}
    for name, (design, _) in asked.items():
        alike.setdefault(_all_but_the_outcome(design), []).append(name)
    records = {}
    for names in alike.values():
        first, waiting = asked[names[0]][0], iter(names)
        size = most_together(job := job_of(first, resources))
        while batch := list(islice(waiting, size)):
            finished = [
                name for name in batch if folders and stored_result(*asked[name], own[name])
            ]
            known = [Known() for _ in batch]
            if len(batch) - len(finished) > 1:
                known = _together([asked[name][0] for name in batch], own[batch[0]])
            for name in batch:
                try:
                    records[name] = carry_out(*asked[name], own[name], known.pop(0), job)
                except NestfoldError as error:
                    raise NestfoldError((f"The outcome {name!r}: ", error.message)) from error
    return {name: records[name] for name in asked}


def _together(designs: Sequence[Design], resources: Resources) -> list[Known]:
    """The first outcome's directory keeps this work."""
    with coordinating(designs[0], (), resources) as coordinator:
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
