"""The report's sections on what was chosen, what mattered, and how good the probabilities are."""

import pandas as pd

from nestfold.analyses.calibration.calibration import (
    calibration,
    calibration_words,
    why_no_calibration,
)
from nestfold.analyses.stability.stability import Stability, stability
from nestfold.analyses.stability.words import (
    choice_words,
    feature_words,
    importance_words,
    selects,
    sign_words,
)
from nestfold.drawing.section import Section
from nestfold.errors import spell
from nestfold.report import model_charts
from nestfold.results.record import Record
from nestfold.wording import counted

_HEADINGS = {
    "label": "Class",
    "margin": "Median lead",
    "n": "Cases",
    "certain_but_wrong": "Certain but wrong",
    "nogueira": "Nogueira's index",
    "share": "Share (%)",
    "share_of_family": "Share of the family's wins (%)",
    "shuffled": "Refits that shuffled it",
    "skipped": "Refits that skipped it",
}
_ROWS_SHOWN = 20
_BIN_SIZE = 15  # in smaller bins, a calibration curve shows little but noise


def summary_lines(result: Record) -> list[tuple[str, str]]:
    """A line only for what the user asked for: the summary is one screen."""
    if "importance" not in result.table_names:
        return []
    return [("Importance", importance_words(result.table("importance"), result.info, 3))]


def sections(result: Record) -> list[Section]:
    found = stability(result)
    return [
        *([_choices(found)] if result.info.n_candidates > 1 else []),
        _features(found),
        *([] if found.importance is None else [_importance(result, found.importance)]),
        *(_probabilities(result) if result.info.classes else []),
    ]


def _choices(found: Stability) -> Section:
    tables = {
        "Families, with the median lead of their wins over the best other family": (
            found.families.dropna(axis=1, how="all")
        ),
        "Winners, with their median lead over the runner-up": found.winners,
        "Settings that won": found.settings[found.settings["wins"] > 0],
    }
    if len(found.families) == 1:
        del tables[next(iter(tables))]
    return Section(
        "Stability of the choice",
        choice_words(found),
        [model_charts.margins(found)] if found.margins["margin"].notna().any() else [],
        dict(_shown(*entry) for entry in tables.items() if len(entry[1])),
    )


def _features(found: Stability) -> Section:
    words, signs = feature_words(found), sign_words(found)
    # Among many features that are all always used, the first few are no more telling than any.
    if not selects(found) and not (signs and found.info.n_features <= _ROWS_SHOWN):
        return Section("Features", words)
    tables = {"Features, by the refits that selected them": found.features}
    if found.features_by_family["family"].nunique() > 1:
        for family, own in found.features_by_family.groupby("family", sort=False):
            if len(own) < found.info.n_features or own["share"].min() < 1:
                tables[f"Features within the wins of {family}"] = own.drop(columns="family")
    return Section(
        "Features",
        [*words, *signs],
        [model_charts.features(found)],
        dict(_shown(*entry) for entry in tables.items()),
        "The stability of feature selection across outer training sets was described by "
        "selection frequencies and Nogueira's index."
        if selects(found)
        else "",
    )


def _importance(result: Record, table: pd.DataFrame) -> Section:
    info = result.info
    options, label = info.extras["importance"], info.metric.label
    between = "rows" if info.n_groups is None else "whole groups"
    how = f"shuffled between {between}, {counted(options['shuffles'], 'time')}"
    words = [
        f"Each column was {how}, and the held-out rows were predicted again. Importance is how "
        f"much worse the estimate of {label} became. Correlated columns stand in for each other, "
        "so a low figure does not show that a column is unrelated to the outcome."
    ]
    if table["skipped"].any() or (options["columns"] is None and len(table) < info.n_features):
        words.append(
            f"Each refit shuffled at most {counted(options['max_columns'], 'column')} of those it "
            "uses, chosen on its training rows. A refit that skipped a column adds nothing to that "
            "column's figure, and a column that none shuffled is not listed."
        )
    return Section(
        "Permutation importance",
        words,
        [model_charts.importance(table, label)] if len(table) else [],
        dict([_shown("Importance, with its range over the shuffles", table)]),
        f"Permutation importance was the worsening of held-out {label} when a predictor was {how}.",
    )


def _probabilities(result: Record) -> list[Section]:
    if obstacle := why_no_calibration(result):
        return [Section("Calibration", [" ".join(map(spell, obstacle))])]
    voters = result.info.n_groups if result.info.per_group else None
    cases = voters or len(result.predictions) // result.folds["repeat"].nunique()
    found = calibration(result, bins=min(10, max(3, cases // _BIN_SIZE)))
    idle = [name for name in ("certain_but_wrong", "undefined") if not found.table[name].any()]
    table = found.table.drop(columns=idle)
    return [
        Section(
            "Calibration and net benefit",
            [
                *calibration_words(found),
                "Net benefit counts true positives per case, less false positives weighted by the "
                "odds of the threshold. The model helps at thresholds where it lies above both "
                "treating all and treating none. Both figures assume that the classes are as "
                "common in these data as where the model will be used.",
            ],
            [model_charts.calibration_curve(found), *model_charts.decision_curves(found)],
            dict([_shown("Calibration in each repeat", table)]),
            "Calibration slope and intercept were estimated from the outer predictions of each "
            "repeat by unpenalised logistic regression on their logits, and net benefit by "
            "decision curves.",
        )
    ]


def _shown(caption: str, table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """A caption, and the table's first rows under plain headings."""
    if len(table) > _ROWS_SHOWN:
        caption += f" (the first {_ROWS_SHOWN} of {len(table):,})"
    shown = table.head(_ROWS_SHOWN)
    signs = shown.filter(["positive", "negative"])
    shown = shown if signs.to_numpy().any() else shown.drop(columns=signs.columns)
    percent = (100 * shown.filter(like="share")).round().astype(int)
    labels = shown.filter(["label"]).astype(str)
    shown = shown.assign(**percent, **labels)
    return caption, shown.rename(columns=lambda name: _HEADINGS.get(name, name.capitalize()))
