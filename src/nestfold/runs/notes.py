"""Notes on the scores and on what happened during the fits, with like events counted once."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from nestfold.design import Note, Trait
from nestfold.design.step_notes import OWN_FOLDS, STILL_VALID
from nestfold.engine import Choice, OuterScores
from nestfold.engine.own_folds import OwnFoldsWarning
from nestfold.errors import listing
from nestfold.store.task_result import TaskResult
from nestfold.wording import counted

_RARE_POSITIVES = 10  # in an outer fold


def fit_notes(choices: Sequence[Choice], refits: Sequence[TaskResult]) -> Iterator[Note]:
    yield from _failures(choices)
    warned: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for log in [*(choice.log for choice in choices), *refits]:
        for message, count in log.warnings.items():
            warned[_without_numbers(message)][message] += count
    for _, alike in sorted(warned.items()):
        category, _, words = min(alike).partition(": ")
        if category == OwnFoldsWarning.__name__:
            yield Note(OWN_FOLDS, f"{words} {STILL_VALID}", "warning", alike.total())
        else:
            yield Note("fit-warning", min(alike), count=alike.total())
    if tied := sum(choice.standings.tied_with(choice.winner).sum() > 1 for choice in choices):
        yield Note(
            "tie",
            f"In {tied} of {counted(len(choices), 'selection')} the winner tied with other "
            "candidates. Ties go to the first declared.",
            count=int(tied),
        )


def _failures(choices: Sequence[Choice]) -> Iterator[Note]:
    alike: defaultdict[str, list[tuple[str, str, int]]] = defaultdict(list)
    for place, choice in enumerate(choices):
        for index, cause in choice.log.failures:
            label = choice.standings.candidates[index].label
            alike[_without_numbers(cause)].append((cause, label, place))
    for _, events in sorted(alike.items()):
        causes, labels, places = zip(*events, strict=True)
        failed = dict.fromkeys(labels)
        yield Note(
            "candidate-failed",
            f"{counted(len(failed), 'candidate')} failed in an inner fold, and could not win in "
            f"{len(set(places))} of {counted(len(choices), 'selection')}: {listing(failed, 3)}. "
            f"{min(causes)}",
            "warning",
            len(events),
        )


def _without_numbers(message: str) -> str:
    return re.sub(r"\[[\d\s,.]*(\]|$)|-?\d[\d.e+-]*", "#", message)


def score_notes(main: OuterScores, metrics: pd.DataFrame) -> Iterator[Note]:
    first = metrics.iloc[0]
    lead = first["estimate"] - first["baseline"]
    if (lead if first["direction"] == "higher" else -lead) <= 0:
        yield Note(
            "no-better-than-baseline",
            "The procedure did no better than the baseline, which ignores the predictors.",
            "warning",
        )
    for label in compress(metrics["label"], np.isnan(metrics["estimate"].to_numpy())):
        yield Note("metric-undefined", f"{label} is undefined on some outer folds.")
    if Trait.POOL_IF_RARE in main.scoring.metric.traits and first["aggregate"] != "pooled":
        truths = (main.scoring.truth(main.data, split.test) for split in main.splits)
        counts = [np.count_nonzero(one.weight[one.y == one.positive]) for one in truths]
        if np.mean(counts) < _RARE_POSITIVES:
            yield Note(
                "rare-positives",
                "With few positives in a fold, the mean of folds biases F1. "
                f"Prefer the pooled figure, {first['pooled']:.3f}.",
                "warning",
            )
