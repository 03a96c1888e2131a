"""Notes on what happened during the fits, with identical events counted once."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from nestfold.design.notes import Note
from nestfold.engine.inner_loop import Choice
from nestfold.errors import listing
from nestfold.store.task_result import TaskResult
from nestfold.wording import counted


def run_notes(choices: Sequence[Choice], refits: Sequence[TaskResult]) -> Iterator[Note]:
    yield from _failures(choices)
    warned: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for log in [*(choice.log for choice in choices), *refits]:
        for message, count in log.warnings.items():
            warned[_without_numbers(message)][message] += count
    for _, alike in sorted(warned.items()):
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
    for run, choice in enumerate(choices):
        for index, cause in choice.log.failures:
            label = choice.standings.candidates[index].label
            alike[_without_numbers(cause)].append((cause, label, run))
    for _, events in sorted(alike.items()):
        causes, labels, runs = zip(*events, strict=True)
        failed = dict.fromkeys(labels)
        yield Note(
            "candidate-failed",
            f"{counted(len(failed), 'candidate')} failed in an inner fold, and could not win in "
            f"{len(set(runs))} of {counted(len(choices), 'selection')}: {listing(failed, 3)}. "
            f"{min(causes)}",
            "warning",
            len(events),
        )


def _without_numbers(message: str) -> str:
    return re.sub(r"\[[\d\s,.]*(\]|$)|-?\d[\d.e+-]*", "#", message)
