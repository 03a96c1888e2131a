"""A methods paragraph, from what was really run."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from nestfold.analyses.performance.scores import reported
from nestfold.analyses.reading import units
from nestfold.design import short_names, show, told_apart
from nestfold.drawing.phrases import combined_words, inner_words, unit_words
from nestfold.results import Record
from nestfold.wording import count_range, counted, number

_VALUES_LISTED = 6
_FAMILIES_DESCRIBED = 12
_SEARCHES = {
    "grid": "on a grid",
    "random": "drawn at random",
    "optuna": "proposed by Optuna afresh in each outer training set",
}
# By the code of the note that reports each.
_DEPARTURES = {
    "candidate-failed": "Candidates that failed in an inner fold could not be selected in that "
    "outer split.",
    "fitted-without-weights": "Estimators that take no sample weights were fitted without them.",
    "folds-unscored": "Folds whose outcomes left a metric undefined did not count for it, at "
    "either level.",
    "inner-folds-ignore-time": "The inner folds did not follow the order in time.",
}
_RULES = {
    "best": "the candidate with the best {}, with ties going to the first declared",
    "one_se": "the simplest candidate within one standard error of the best {}",
    "custom": "a candidate by a custom rule applied to the {}",
}


def methods_paragraph(result: Record, further: Sequence[str]) -> str:
    """`further` holds the sentences that the report's sections add."""
    sentences = [
        _data(result),
        *result.notes.query("code in ('rows-excluded', 'rows-without-outcome')")["message"],
        *_outer(result),
        *_selection(result),
        *_scoring(result),
        *further,
        *_provenance(result),
    ]
    return " ".join(filter(None, sentences))


def _data(result: Record) -> str:
    info, rows = result.info, units(result)
    target = info.names.get("target", "the outcome")
    kind: str = info.task
    if info.positive is not None:
        cases = counted(int((rows["y"] == info.positive).sum()), info.unit)
        kind += f"; {cases} of positive class {info.positive!r}"
    elif info.classes:
        kind = counted(len(info.classes), "class", "classes")
    elif "event" in rows:
        kind = f"time to event; {counted(int(rows['event'].sum()), 'event')}"
    groups = "" if info.n_groups is None else f" in {counted(info.n_groups, 'group')}"
    groups += f" ({info.names['groups']})" if "groups" in info.names else ""
    return (
        f"We used nested cross-validation to estimate how well {target} ({kind}) can be predicted "
        f"from {counted(info.n_features, 'column')}, with {counted(info.n_rows, 'row')}{groups}."
    )


def _outer(result: Record) -> Iterator[str]:
    span = count_range(result.folds["n_train"])
    yield f"The outer loop had {result.outer.description}; training sets held {span} rows."
    if result.info.n_groups is not None:
        yield "No group was divided between training and held-out rows."
    if result.outer.scheme == "forward":
        yield "Every outer training row came before the rows that it was used to predict."
    if (tested := result.predictions["row"].nunique()) < result.info.n_rows:
        yield f"In all, {tested:,} of the {result.info.n_rows:,} rows were held out and predicted."


def _selection(result: Record) -> Iterator[str]:
    info = result.info
    shared = _shared_steps([facts["spelled"] for facts in info.families])
    families = [_family(result, one, len(shared)) for one in info.families[:_FAMILIES_DESCRIBED]]
    if rest := len(info.families) - len(families):
        families.append(f"and {counted(rest, 'further family', 'further families')}")
    if result.inner is None:
        yield f"The model, {families[0]}, tuned itself on each outer training set."
    elif info.n_candidates == 1:
        yield f"There was one candidate, {families[0]}, so nothing was selected."
    else:
        yield f"The procedure compared {info.n_candidates:,} candidates: {'; '.join(families)}."
        if shared:
            yield f"Each began with {', then '.join(shared)}."
        rule = _RULES[info.rule].format(f"inner {info.metric.label}")
        yield (
            f"Within each outer training set, an inner loop ({inner_words(result)}) selected "
            f"{rule}. That candidate was refitted on the whole outer training set, and then "
            "predicted the held-out rows."
        )
    codes = set(result.notes["code"])
    but = ", but for frozen ones, which had been fitted beforehand" * ("frozen-step" in codes)
    yield f"All steps of the procedure were fitted on training rows only{but}."
    yield from (sentence for code, sentence in _DEPARTURES.items() if code in codes)


def _shared_steps(pipelines: Sequence[Sequence[str]]) -> list[str]:
    """The steps with which several families all begin, short of any model."""
    columns = zip(*(steps[:-1] for steps in pipelines), strict=False) if len(pipelines) > 1 else ()
    return [same[0] for same in takewhile(lambda column: len(set(column)) == 1, columns)]


def _family(result: Record, facts: dict[str, Any], shared: int) -> str:
    about = [", ".join(facts["spelled"][shared:])]
    if facts["columns"]:
        about.append(f"on {counted(len(facts['columns']), 'predictor')}")
    if facts["calibrate"]:
        about.append(f"with {facts['calibrate']} calibration")
    if facts.get("stops_early"):
        about.append("stopped early on part of the training rows")
    candidates = result.candidates
    settings = candidates["params"][candidates["family"] == facts["name"]].tolist()
    names = short_names(list(dict.fromkeys(name for own in settings for name in own)))
    tuned = [
        f"{short} {_values([own[name] for own in settings if name in own])}"
        for name, short in names.items()
    ]
    if tuned:
        count = counted(facts["candidates"], "setting")
        about.append(f"{count} {_SEARCHES[facts['search']]}: {', '.join(tuned)}")
    return facts["name"] if about == [facts["name"]] else f"{facts['name']} ({'; '.join(about)})"


def _values(values: list[Any]) -> str:
    shown = list(dict.fromkeys(told_apart(values)))
    if len(shown) <= _VALUES_LISTED:
        return f"in {{{', '.join(shown)}}}"
    if all(isinstance(value, int | float) for value in values):
        return f"from {show(min(values))} to {show(max(values))}"
    return f"at {len(shown):,} values"


def _scoring(result: Record) -> Iterator[str]:
    info = result.info
    how = combined_words(info, info.aggregate)
    how += ", one vote per group" if info.per_group else ""
    how += ", then averaged over repeats" if result.outer.n_repeats > 1 else ""
    how += ", with sample weights" if "sample_weight" in info.fingerprints else ""
    against = ""
    if math.isfinite(result.baseline):
        against = f", against {number(result.baseline)} from {info.baseline}"
    others = reported(result).iloc[1:].dropna(subset="estimate")
    yield (
        f"The estimated {info.metric.label} ({how}; {info.metric.direction} is better) was "
        f"{number(result.estimate)}{unit_words(result)}{against}. It describes the whole "
        "procedure, not one fitted model."
    )
    also = [f"{row.label} {number(row.estimate)} ({row.how})" for row in others.itertuples()]
    if also:
        yield f"Further metrics, which selected nothing, were {', '.join(also)}."


def _provenance(result: Record) -> Iterator[str]:
    info = result.info
    if info.ledger[1] > 1:
        yield "This was procedure {} of {} evaluated on these data.".format(*info.ledger)
    software = ", ".join(
        f"{'Python' if name == 'python' else name} {version}"
        for name, version in info.versions.items()
    )
    prints = ", ".join(f"{part} {digest}" for part, digest in info.fingerprints.items())
    # A splitter or an estimator that came with a seed keeps it.
    seeds = f"seed {info.seed}"
    if info.outer_seed != info.seed:
        seeds = f"seed {info.outer_seed} in the outer loop and {seeds} within the procedure"
    yield (
        f"We used {software}. Random steps without a seed of their own were driven by {seeds}. "
        f"The data fingerprints were {prints}."
    )
