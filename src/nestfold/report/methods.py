"""The methods, from what was really run, in words that a paper can take over."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from nestfold.analyses.description import words as described
from nestfold.analyses.description.predictors import CATEGORY, PREDICTORS
from nestfold.analyses.jackknife.limits import CROSS_VALIDATED, DIFFERENCE
from nestfold.analyses.performance.scores import reported
from nestfold.data import BATCH, CONFOUNDS
from nestfold.drawing import Line, Section, Standing, steps
from nestfold.drawing.phrases import combined_words, inner_words, joined, software_words
from nestfold.results import Record
from nestfold.wording import count_range, counted

_FAMILIES_DESCRIBED = 12
_SEARCHES = {"grid": "on a grid", "random": "by random search", "optuna": "by Optuna's search"}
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
    "best": "the candidate with the best {} (at a tie, the first listed)",
    "one_se": "the simplest candidate within one standard error of the best {}",
    "custom": "a candidate by a custom rule applied to the {}",
}


def methods_paragraphs(result: Record, sections: Sequence[Section]) -> list[Line]:
    """Each with its heading. The sections add the sentences on their own analyses."""
    folded = [one.methods for one in sections if one.standing is Standing.FOLDED]
    further = [one.methods for one in sections if one.standing is not Standing.FOLDED]
    paragraphs: dict[str, Iterable[str]] = {
        "Data": _data(result),
        "Models": _models(result),
        "Validation": [*_outer(result), *_selection(result)],
        "Analysis": [*_scoring(result), *further, _jackknife(result, sections)],
        "Software": [f"We used {software_words(result.info.versions)}.", *folded],
    }
    return [(heading, " ".join(filter(None, own))) for heading, own in paragraphs.items()]


def _jackknife(result: Record, sections: Sequence[Section]) -> str:
    if not any(one.jackknifed for one in sections):
        return ""
    unit = "row" if result.info.n_groups is None else "group"
    return (
        "Unless stated otherwise, 95% intervals came from "
        f"a jackknife of the held-out predictions, leaving out each {unit} in turn. To allow for "
        f"overlapping training sets, its variance was multiplied by {CROSS_VALIDATED}(1 + 2/n) for "
        f"n {unit}s, and by {DIFFERENCE:g} for a paired difference; these factors were set by "
        "simulation."
    )


def _data(result: Record) -> Iterator[str]:
    yield described.rows_words(result)
    yield described.outcome_words(result)
    yield described.predictors_words(result)
    if CONFOUNDS in result.info.names:
        yield f"The declared confounds were {result.info.names[CONFOUNDS]}."
    if BATCH in result.info.names:
        yield f"Batches were given by {result.info.names[BATCH]}."
    if PREDICTORS.name not in result.table_names:
        return
    table = result.table(PREDICTORS.name)
    yield described.gaps_words(result)
    if table["n_missing"].any():
        yield "No row was left out for lacking a predictor."
    families = [_leaves(steps.outlines(one)) for one in result.info.families]
    as_level = all("OneHotEncoder" in own and not _imputes_first(own) for own in families)
    if as_level and table["n_missing"][table["kind"] == CATEGORY].any():
        yield "In a categorical predictor, a missing value counted as a category of its own."


def _leaves(outlines: Sequence[steps.Outline]) -> list[str]:
    return [kind for one in outlines for kind in _leaves(one["parts"]) or [one["kind"]]]


def _imputes_first(kinds: Sequence[str]) -> bool:
    return any(kind.endswith("Imputer") for kind in kinds[: kinds.index("OneHotEncoder")])


def _models(result: Record) -> Iterator[str]:
    info = result.info
    before = [
        [words for step in steps.outlines(one)[:-1] for words in steps.step_words(step)]
        for one in info.families
    ]
    alike = takewhile(lambda column: len(set(column)) == 1, zip(*before, strict=False))
    shared = [same[0] for same in alike]
    if shared:
        yield f"The predictors were prepared by {_each_once(shared)}."
    listed = [
        _family(facts, own[len(shared) :])
        for facts, own in zip(info.families[:_FAMILIES_DESCRIBED], before, strict=False)
    ]
    if rest := len(info.families) - len(listed):
        listed.append(counted(rest, "further family", "further families"))
    if result.inner is None:
        yield f"The model was {listed[0]}, which tuned itself on each training set."
    elif info.n_candidates == 1:
        yield f"The model was {listed[0]}. With one candidate, nothing was selected."
    else:
        yield f"We compared {info.n_candidates:,} candidate models: {joined(listed)}."
    yield from _forced(info.families)


def _each_once(words: Sequence[str]) -> str:
    """A step is left out where another is the same with more said of it."""
    fuller = {one.partition(", with ")[0] for one in words if ", with " in one}
    return joined(one for one in dict.fromkeys(words) if one not in fuller)


def _forced(families: Sequence[dict[str, Any]]) -> Iterator[str]:
    alike: dict[tuple[tuple[str, ...], str], list[str]] = {}
    for facts in families:
        outlines = steps.outlines(facts)
        how = ["exempt from the filter"] * ("ForcingFilter" in _leaves(outlines))
        how += ["not penalised"] * steps.spares(outlines[-1])
        if facts.get("forced") and how:
            alike.setdefault((tuple(facts["forced"]), joined(how)), []).append(facts["name"])
    for (columns, treated), names in alike.items():
        where = "In every model" if len(names) == len(families) else f"In {joined(names)}"
        noun, verb = ("covariates", "were") if len(columns) > 1 else ("covariate", "was")
        yield f"{where}, the forced {noun} {joined(columns)} {verb} {treated}."


def _family(facts: dict[str, Any], before: Sequence[str]) -> str:
    words = steps.model_words(facts, tell_spared=not facts.get("forced"))
    if facts["columns"]:
        words += f" on {counted(len(facts['columns']), 'predictor')}"
    if before:
        words += f" after {_each_once(before)}"
    about = []
    if tuned := steps.setting_words(
        [n for n in facts["tuned"] if n not in facts.get("swapped", ())]
    ):
        about.append(f"tuning {joined(tuned)} {_SEARCHES[facts['search']]}")
    if steps.outlines(facts)[-1]["settings"].get("class_weight"):
        about.append("with class weights")
    if facts["calibrate"]:
        about.append(f"with {facts['calibrate']} calibration")
    if facts.get("stops_early"):
        about.append("stopped early on part of the training rows")
    return words + f" ({', '.join(about)})" * bool(about)


def _outer(result: Record) -> Iterator[str]:
    span = count_range(result.folds["n_train"])
    yield (
        "Performance was estimated by nested cross-validation. The outer loop had "
        f"{result.outer.description}; training sets held {span} rows."
    )
    if result.info.n_groups is not None:
        yield "No group was divided between training and held-out rows."
    if result.outer.scheme == "forward":
        yield "Every outer training row came before the rows that it was used to predict."
    if (tested := result.predictions["row"].nunique()) < result.info.n_rows:
        yield f"In all, {tested:,} of the {result.info.n_rows:,} rows were held out and predicted."


def _selection(result: Record) -> Iterator[str]:
    info = result.info
    if result.inner is not None and info.n_candidates > 1:
        rule = _RULES[info.rule].format(f"inner {info.metric.label}")
        yield (
            f"Within each outer training set, an inner loop ({inner_words(result)}) selected "
            f"{rule}. That candidate was refitted on the whole outer training set, and then "
            "predicted the held-out rows."
        )
    codes = set(result.notes["code"])
    but = ", but for frozen ones, which had been fitted beforehand" * ("frozen-step" in codes)
    yield f"All steps, preparation included, were fitted on training rows only{but}."
    yield from (sentence for code, sentence in _DEPARTURES.items() if code in codes)
    if info.ledger[1] > 1:
        yield "This was procedure {} of {} evaluated on these data.".format(*info.ledger)


def _scoring(result: Record) -> Iterator[str]:
    info = result.info
    how = combined_words(info, info.aggregate)
    how += ", one vote per group" if info.per_group else ""
    how += ", then averaged over repeats" if result.outer.n_repeats > 1 else ""
    how += ", with sample weights" if "sample_weight" in info.fingerprints else ""
    yield (
        f"The main measure was {info.metric.label} ({how}), which describes the whole procedure "
        f"and not one fitted model. Its baseline came from {info.baseline}."
    )
    others = reported(result).iloc[1:].dropna(subset="estimate")
    if also := [f"{row.label} ({row.how})" for row in others.itertuples()]:
        yield f"We also report {joined(also)}, which played no part in selection."
    if info.horizon is not None:
        yield (
            f"Risks were predicted by a horizon of {info.horizon:g}. Measures at that time were "
            "weighted by the inverse probability of censoring, from the reverse Kaplan-Meier curve "
            "of the rows being judged. Concordance is of the whole follow-up."
        )
