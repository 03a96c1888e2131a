"""A label for each candidate of a whole evaluation, since its tables know candidates by label."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, count

from nestfold.design import Candidate, short_names, told_apart
from nestfold.engine import Refitted


def with_distinct_labels(refitted: Sequence[Refitted]) -> list[Refitted]:
    """A label was made within one family and, in an adaptive search, for one trial alone."""
    tried = [one.choice.standings.candidates for one in refitted]
    trials = _trials(c for own in tried for c in own if c.family.search == "optuna")
    labels: dict[tuple[str, str, int], str] = {}
    taken: set[str] = set()

    def labelled(candidate: Candidate, seen: Counter[tuple[str, str]]) -> Candidate:
        seen[name := (candidate.family_name, candidate.label)] += 1
        if (key := (*name, seen[name])) not in labels:
            options = chain([candidate.label], (f"{candidate.label} #{n}" for n in count(2)))
            labels[key] = next(one for one in options if one not in taken)
            taken.add(labels[key])
        return candidate if labels[key] == name[1] else replace(candidate, label=labels[key])

    found = []
    for one, own in zip(refitted, tried, strict=True):
        seen = Counter[tuple[str, str]]()
        candidates = [labelled(trials.get(candidate, candidate), seen) for candidate in own]
        standings = replace(one.choice.standings, candidates=candidates)
        found.append(replace(one, choice=replace(one.choice, standings=standings)))
    return found


def _trials(candidates: Iterable[Candidate]) -> dict[Candidate, Candidate]:
    """Each with its values spelled so as to differ from those of every other split's trials."""
    shown: dict[Candidate, dict[str, str]] = {}
    sharing = defaultdict(list)
    for candidate in candidates:
        shown[candidate] = dict(candidate.shown)
        for name, value in candidate.settings.items():
            sharing[candidate.family_name, name].append((candidate, value))
    for (_, name), own in sharing.items():
        for (candidate, _), text in zip(own, told_apart([value for _, value in own]), strict=True):
            shown[candidate][name] = text

    def spelled(candidate: Candidate, texts: dict[str, str]) -> Candidate:
        words = ", ".join(f"{short}={texts[name]}" for name, short in short_names([*texts]).items())
        label = f"{candidate.family_name}: {words}" if words else candidate.family_name
        return replace(candidate, label=label, shown=texts)

    return {candidate: spelled(candidate, texts) for candidate, texts in shown.items()}
