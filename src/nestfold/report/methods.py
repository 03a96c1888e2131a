"""A methods paragraph, from what was really run."""

from collections.abc import Iterator, Sequence
from typing import Any

from nestfold.design.candidates import short_names, show
from nestfold.design.scoring import AGGREGATE_WORDS
from nestfold.record import Record
from nestfold.report.summary import unit_words
from nestfold.wording import counted, number

_VALUES_LISTED = 6
_FAMILIES_DESCRIBED = 12
_SEARCHES = {
    "grid": "on a grid",
    "random": "drawn at random",
    "optuna": "proposed by Optuna afresh in each outer training set",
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
        *_outer(result),
        *_selection(result),
        *_scoring(result),
        *further,
        *_provenance(result),
    ]
    return " ".join(filter(None, sentences))


def _data(result: Record) -> str:
    info, rows = result.info, result.table("rows")
    target = info.names.get("target", "the outcome")
    kind: str = info.task
    if info.positive is not None:
        kind += f"; {(rows['y'] == info.positive).sum():,} rows of positive class {info.positive!r}"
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
    sizes = result.folds["n_train"]
    span = f"{sizes.min():,}" + (f" to {sizes.max():,}" if sizes.max() > sizes.min() else "")
    yield f"The outer loop had {result.outer.description}, with {span} training rows each."
    if result.info.n_groups is not None:
        yield "No group was divided between training and held-out rows."
    if result.outer.scheme == "forward":
        yield "Every outer training row came before the rows that it was used to predict."


def _selection(result: Record) -> Iterator[str]:
    info = result.info
    families = [_family(result, facts) for facts in info.families[:_FAMILIES_DESCRIBED]]
    if rest := len(info.families) - len(families):
        families.append(f"and {counted(rest, 'further family', 'further families')}")
    if result.inner is None:
        yield f"The model, {families[0]}, tuned itself on each outer training set."
    elif info.n_candidates == 1:
        yield f"There was one candidate, {families[0]}, so nothing was selected."
    else:
        yield f"The procedure compared {info.n_candidates:,} candidates: {'; '.join(families)}."
        rule = _RULES[info.rule].format(f"inner {info.metric.label}")
        yield (
            f"Within each outer training set, {result.inner.description} were used to select "
            f"{rule}. That candidate was refitted on the whole outer training set, and then "
            "predicted the held-out rows."
        )
    yield "The steps of each pipeline were fitted on training rows only."


def _family(result: Record, facts: dict[str, Any]) -> str:
    about = [", ".join(facts["steps"])]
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
    shown = list(dict.fromkeys(map(show, values)))
    if len(shown) <= _VALUES_LISTED:
        return f"in {{{', '.join(shown)}}}"
    if all(isinstance(value, int | float) for value in values):
        return f"from {show(min(values))} to {show(max(values))}"
    return f"at {len(shown):,} values"


def _scoring(result: Record) -> Iterator[str]:
    info = result.info
    how = AGGREGATE_WORDS[info.aggregate]
    how += ", one vote per group" if info.per_group else ""
    how += ", then averaged over repeats" if result.outer.n_repeats > 1 else ""
    how += ", with sample weights" if "sample_weight" in info.fingerprints else ""
    against = ""
    if number(result.baseline) != "undefined":
        against = f", against {number(result.baseline)} from {info.baseline}"
    yield (
        f"The estimated {info.metric.label} ({how}) was "
        f"{number(result.estimate)}{unit_words(result)}{against}. It describes the whole "
        "procedure, not one fitted model."
    )


def _provenance(result: Record) -> Iterator[str]:
    info = result.info
    if info.ledger[1] > 1:
        yield "This was procedure {} of {} evaluated on these data.".format(*info.ledger)
    software = ", ".join(
        f"{'Python' if name == 'python' else name} {version}"
        for name, version in info.versions.items()
    )
    prints = ", ".join(f"{part} {digest}" for part, digest in info.fingerprints.items())
    yield (
        f"We used {software}, with seed {info.outer_seed} for the outer folds and seed {info.seed} "
        f"for the inner folds and estimators. The data fingerprints were {prints}."
    )
