"""Runs each comparator on the procedure's own outer splits, and pairs up their scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.base import Extra, declared
from nestfold.analyses.comparators.final_models import final_models
from nestfold.analyses.jackknife import (
    Figure,
    Jackknife,
    difference_figure,
    figure_of,
    jackknife,
)
from nestfold.analyses.parts import Judged
from nestfold.analyses.predictions import predictions_table
from nestfold.analyses.thresholds.figures import net_benefit_at, response_for_thresholds
from nestfold.design import Design, Metric, Note, Trait, choose
from nestfold.design.step_notes import procedure_notes
from nestfold.engine import Beside, Choice, OuterScores, Refitted, Runner, cross_validate, in_order
from nestfold.engine.inner_scores import NoEligibleCandidateError
from nestfold.engine.refit_task import RefitError, RefitTask, response_key
from nestfold.errors import NestfoldError, Option, listing
from nestfold.results import Schema, Tables, split_columns
from nestfold.results.tables import PREDICTIONS
from nestfold.store.task_result import TaskResult
from nestfold.wording import one_line

COMPARATORS = Schema(
    "comparators",
    "comparator metric estimate difference low high p_value estimate_low estimate_high label kind "
    "warning unavailable",
)
COMPARATOR_FOLDS = Schema(
    "comparator_folds", "comparator repeat fold selected inner_score n_failed fit_warning"
)
COMPARATOR_PREDICTIONS = replace(
    PREDICTIONS, name="comparator_predictions", columns=f"comparator {PREDICTIONS.columns}"
)
DECLARED, FAMILY = "declared", "family"


@dataclass(frozen=True)
class Comparator:
    name: str
    design: Design
    digest: str  # of all that decides its fits
    facts: Mapping[str, Any]  # plain values, for the methods paragraph


@dataclass(frozen=True)
class Comparators(Extra):
    name, asked_as = "comparators", "families"
    title = "Comparators"

    families: bool = declared(True)
    against: tuple[Comparator, ...] = declared(())
    thresholds: tuple[float, ...] = declared(())  # of risk, at which net benefit is compared

    @property
    def options(self) -> dict[str, Any]:
        against = [{"name": one.name, "digest": one.digest, **one.facts} for one in self.against]
        return {"families": self.families, "against": against, "thresholds": list(self.thresholds)}

    def remarks(self) -> Iterator[Note]:
        """What would have been said of each, had it been run alone."""
        for one in self.against:
            for note in procedure_notes(one.design.data, one.design.procedure):
                message = f"In the comparator {one.name!r}: {note.message}"
                yield replace(note, code=f"comparator-{note.code}", message=message)

    @property
    def designs(self) -> Mapping[str, Design]:
        return {one.digest: one.design for one in self.against}

    def fits(self, design: Design) -> int:
        names = list(design.procedure.families) if self.families else []
        if len(names) == 1:
            raise NestfoldError(
                "The extra 'families' sets each family beside the whole procedure, but there is "
                f"only {names[0]!r}.",
                ("Leave it out, or name another model with ", Option("against"), "."),
            )
        if both := [one.name for one in self.against if one.name in names]:
            raise NestfoldError(
                f"{listing(both)} is the name of both a comparator and a family.",
                "Rename the comparator.",
            )
        refits = max(0, len(names) - 1) * len(design.splits)
        return refits + sum(one.design.n_fits for one in self.against)

    def evaluations(self, design: Design) -> float:
        """Plans reckon the other `designs` by themselves."""
        return replace(self, against=()).fits(design) / design.n_fits

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        found = [(one.name, DECLARED, _evaluated(one, runner)) for one in self.against]
        for name in design.procedure.families if self.families else ():
            found.append((name, FAMILY, _alone(name, runner, refitted)))
        figures = compared_figures(Judged.of(design, refitted), self.thresholds)
        ours = [(one, jackknife(one, design.outer)) for one in figures]
        rows = [row for one in found for row in _compared(design, ours, *one)]
        tables = {COMPARATORS: pd.DataFrame(rows, columns=COMPARATORS.columns.split())}
        done = {name: own for name, _, own in found if not isinstance(own, str)}
        folds = [_folds(name, own) for name, own in done.items()]
        predictions = [_predictions(design, name, own) for name, own in done.items()]
        for schema, parts in ((COMPARATOR_FOLDS, folds), (COMPARATOR_PREDICTIONS, predictions)):
            tables[schema] = stacked(schema, parts)
        return tables

    def beside_final_model(self, runner: Runner) -> Tables:
        return final_models([(c.name, c.design, Beside(runner, c.digest)) for c in self.against])


def _evaluated(comparator: Comparator, runner: Runner) -> list[Refitted] | str:
    """A comparator that fails must not cost the estimate. Gives the cause instead."""
    try:
        return cross_validate(Beside(runner, comparator.digest), comparator.design.splits)
    except (NoEligibleCandidateError, RefitError) as error:
        return one_line(str(error), 600)


def _alone(family: str, runner: Runner, refitted: Sequence[Refitted]) -> list[Refitted] | str:
    """The same loop on one family's inner scores. Its winners may be refitted already."""
    choices, rule = [], runner.job.procedure.rule
    for one in refitted:
        standings = one.choice.standings.of_family(family)
        if not np.isfinite(standings.scores).any():
            return f"All its candidates failed in {one.nested.place}."
        choices.append(Choice(standings, choose(standings, rule), TaskResult()))
    tasks = {
        place: RefitTask(one.nested, own.candidate)
        for place, (one, own) in enumerate(zip(refitted, choices, strict=True))
        if own.candidate is not one.choice.candidate
    }
    try:
        results = dict(zip(tasks, in_order(runner, list(tasks.values())), strict=True))
    except RefitError as error:
        return one_line(str(error), 600)
    return [
        Refitted(one.nested, choices[place], results.get(place, one.refit))
        for place, one in enumerate(refitted)
    ]


def _compared(
    design: Design,
    ours: Sequence[tuple[OuterScores, Jackknife]],
    name: str,
    kind: str,
    refitted: Sequence[Refitted] | str,
) -> Iterator[dict[str, Any]]:
    for scores, own in ours:
        metric = scores.scoring.metric
        row = {"comparator": name, "metric": metric.name, "label": metric.label, "kind": kind}
        if isinstance(refitted, str):
            yield row | {"warning": "", "unavailable": refitted}
        elif all(response_key(metric) in one.refit.arrays for one in refitted):
            theirs = OuterScores.of(design.data, scores.scoring, refitted)
            yield row | paired(metric, own, jackknife(theirs, design.outer))
        else:
            yield row | {"warning": "", "unavailable": "It gives no probabilities."}


def compared_figures(judged: Judged, thresholds: Sequence[float]) -> list[OuterScores]:
    """The metrics, and net benefit at each threshold of risk."""
    return judged.metrics + [
        judged.pooled(net_benefit_at(cut, response_for_thresholds(judged.data.outcome)))
        for cut in thresholds
    ]


def paired(metric: Metric, ours: Jackknife, theirs: Jackknife) -> dict[str, Any]:
    alone = figure_of(theirs, metric)
    lead, p_value = difference_figure(ours.less(theirs, metric.direction), metric)
    if Trait.SIGNED in metric.traits:
        lead, p_value = Figure(np.nan, unavailable="It is best at zero, so neither leads."), np.nan
    limits = {"estimate_low": alone.low, "estimate_high": alone.high, "p_value": p_value}
    figures = {"estimate": alone.estimate, "difference": lead.estimate}
    return {"metric": metric.name, "label": metric.label} | lead._asdict() | limits | figures


def _folds(name: str, refitted: Sequence[Refitted]) -> pd.DataFrame:
    choices = [one.choice for one in refitted]
    warned = [one.choice.log.warnings + one.refit.warnings for one in refitted]
    return COMPARATOR_FOLDS.of(
        name,
        *split_columns([one.split for one in refitted], 1).values(),
        [one.candidate.label for one in choices],
        [one.score for one in choices],
        [len({index for index, _ in one.log.failures}) for one in choices],
        [max(sorted(own), key=own.__getitem__, default="") for own in warned],
    )


def _predictions(design: Design, name: str, refitted: Sequence[Refitted]) -> pd.DataFrame:
    scores = OuterScores.of(design.data, design.procedure.scoring, refitted)
    table = predictions_table([one.refit.arrays for one in refitted], scores)
    table.insert(0, "comparator", name)
    return table


def stacked(schema: Schema, parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Comparators differ in which of the optional columns they have."""
    order = schema.columns.split()
    if not parts:
        return pd.DataFrame(columns=[name for name in order if name != schema.prefix])
    table = pd.concat(parts, ignore_index=True)
    return table[sorted(table, key=lambda c: order.index(c if c in order else schema.prefix))]
