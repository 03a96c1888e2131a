"""The sections and the methods of an external validation's page."""

from collections.abc import Sequence

import pandas as pd

from nestfold.analyses.calibration import analysis as calibration
from nestfold.analyses.comparators import analysis as comparators
from nestfold.analyses.description import words
from nestfold.analyses.external import case_mix
from nestfold.analyses.external.case_mix import CASE_MIX
from nestfold.analyses.external.validation import Validation, case_mix_words
from nestfold.analyses.net_benefit import analysis as net_benefit
from nestfold.analyses.performance.analysis import charts_of_predictions
from nestfold.analyses.subgroups import analysis as subgroups
from nestfold.analyses.thresholds import analysis as thresholds
from nestfold.design.identity import package_versions
from nestfold.drawing import Line, Paragraph, Section, forest, marks
from nestfold.drawing.phrases import joined, software_words, with_limits
from nestfold.drawing.steps import step_words
from nestfold.wording import number


def sections(found: Validation) -> list[Section]:
    shared = comparators, calibration, net_benefit, thresholds, subgroups
    return [
        _data(found),
        _performance(found),
        *(
            section
            for one in (module.ANALYSIS for module in shared)
            if not one.needs or one.needs.name in found.table_names
            for section in one.sections(found.view)
        ),
    ]


def _data_words(found: Validation) -> str:
    gaps = case_mix.missing_counts(found.table(CASE_MIX.name))
    missing = words.missing_words(gaps, found.n_rows) if len(gaps) else ""
    return f"{words.rows_words(found.view)} {words.outcome_words(found.view)} {missing}".strip()


def _data(found: Validation) -> Section:
    table, prose = found.table(CASE_MIX.name), [_data_words(found)]
    if trained := found.trained:
        outcome = words.outcome_words(trained)
        prose.append(f"In development, t{outcome[1:]}")
    prose.append(
        f"{case_mix_words(found)} Case mix changes the figures below, even for a sound model."
    )
    caption = (
        f"The outcome and the predictors in both tables. {words.CELLS_NOTE} The "
        "standardised difference is that of the means, external less development."
    )
    if table["column"].nunique() > len(set((shown := case_mix.shown(table)).index.codes[0])):
        caption += " Of the many predictors, those that differ most are listed, by their mean."
    items = ["9b", "11", "20a", "20b", "21", *["20c"] * bool(len(case_mix.largest(table)))]
    return Section("Data and case mix", prose, (), {caption: shown}, items=items)


def _performance(found: Validation) -> Section:
    metrics = found.metrics
    nested = metrics[["nested", "nested_low", "nested_high"]].to_numpy(float).tolist()
    shown = pd.DataFrame(
        {
            "Metric": metrics["label"].map(marks.capitalised),
            "External (95% interval)": forest.cells(metrics),
            "Nested (95% interval)": [
                with_limits(*row) if pd.notna(row[0]) else None for row in nested
            ],
            "Baseline": metrics["baseline"].map(number, "ignore"),
            "Better": metrics["direction"].replace("", None),
        }
    ).dropna(axis=1, how="all")
    lead = (
        "The intervals are for this model as it stands, and show how far another sample of such "
        "rows would move the figure."
    )
    if metrics["nested"].notna().any():
        lead += (
            " The nested figures are of the whole procedure, on held-out rows of the development "
            "data. A difference between the two is not tested."
        )
    lead += " Baselines ignore the predictors, and are fitted to the development rows."
    lead += " Concordance is of the whole follow-up." * (found.view.info.horizon is not None)
    prose: list[Paragraph] = [lead, *forest.caveats(metrics, shown["Metric"])]
    tables = {"Performance on the external table": shown}
    return Section("Performance", prose, charts_of_predictions(found.view), tables, items=["23a"])


def methods_paragraphs(found: Validation, sections: Sequence[Section]) -> list[Line]:
    info, metrics = found.view.info, found.metrics.dropna(subset="estimate")
    trained = f", developed on {found.trained.info.n_rows:,} rows," if found.trained else ""
    units = "row" if info.n_groups is None else "group"
    *before, model = (words for step in found.steps for words in step_words(step))
    analysis = [
        f"The model{trained} was {model}. It was applied without refitting or recalibration.",
        f"The predictors were prepared as in development, by {joined(dict.fromkeys(before))}."
        * bool(before),
        f"We report {joined(metrics['label'])}"
        + ", with one vote per group" * info.per_group
        + ", with sample weights" * ("sample_weight" in info.fingerprints)
        + ". All 95% intervals came from a jackknife with the model held fixed, leaving out each "
        + f"{units} in turn.",
        f"Risks were predicted by a horizon of {info.horizon or 0:g}. Measures at that time were "
        "weighted by the inverse probability of censoring, from the reverse Kaplan-Meier curve of "
        "the new rows." * (info.horizon is not None),
        *(one.methods for one in sections),
    ]
    return [
        ("Data", _data_words(found)),
        ("Analysis", " ".join(filter(None, analysis))),
        ("Software", f"We used {software_words(package_versions(['nestfold']))}."),
    ]
