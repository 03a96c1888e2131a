"""Several outcomes in the summary and on their page."""

from collections.abc import Iterator, Mapping

import pandas as pd

from nestfold.analyses.intervals.estimation import interval
from nestfold.analyses.permutation.significance import PERMUTATIONS
from nestfold.analyses.several.table import BASELINE, CONDITIONAL, PERMUTATION
from nestfold.drawing import Line, Section, forest, marks
from nestfold.drawing.phrases import first_lines, joined, p_cell, p_words, with_limits
from nestfold.results import Record
from nestfold.wording import counted, number

Each = Mapping[str, Record]
LEVEL = 0.05
SCOPE = (
    "Each outcome had its own selection, and no outcome was a predictor of another. An estimate is "
    "of that whole procedure on new rows. The best of many is flattered by being the best."
)
_FDR = "FDR is the false discovery rate by Benjamini and Hochberg."
_APART = (
    "An interval can hold the baseline although p is small: it says how uncertain the score is, "
    "and the test does not rest on it."
)
_SHOWN, _NAMED = 20, 5
_TESTS = {
    BASELINE: "a one-sided jackknife test of the lead over the baseline, which is approximate",
    PERMUTATION: "a permutation test of the whole procedure",
    CONDITIONAL: "a permutation test of whether the predictors add to the confounds",
}


def title(results: Each) -> str:
    return f"Nested cross-validation of {counted(len(results), 'outcome')}"


def estimates(results: Each, table: pd.DataFrame, most: int) -> Line:
    rows = [
        f"{row.outcome}: {results[row.outcome].info.metric.label} "
        f"{with_limits(row.estimate, row.low, row.high)}, baseline {number(row.baseline)}"
        + (f", adjusted {p_words(row.p_holm)}" if row.test else "")
        for row in table.itertuples()
    ]
    return "Estimates", "\n".join(first_lines(rows, most, "outcomes"))


def lines(results: Each, table: pd.DataFrame) -> list[Line]:
    warnings = list(worries(results, table))
    return [
        estimates(results, table, _SHOWN),
        ("Of", SCOPE),
        *details(results, table),
        *(("Warning", text) for text in first_lines(warnings, _NAMED, "notes")),
    ]


def details(results: Each, table: pd.DataFrame) -> list[Line]:
    method = {"corrected_t": "corrected t"}.get(
        own := next(iter(results.values())).info.interval, own
    )
    tests = _passed(table), tests_words(table), _APART * _seem_at_odds(table)
    return [
        ("Intervals", f"95%, {method}, and not adjusted for their number."),
        ("Tests", " ".join(filter(None, tests))),
        ("Folds", _folds(table)),
    ]


def _seem_at_odds(table: pd.DataFrame) -> bool:
    holds_baseline = table["baseline"].between(table["low"], table["high"])
    return bool((holds_baseline & (table["p_value"] <= LEVEL)).any())


def _passed(table: pd.DataFrame) -> str:
    count = int((table["p_holm"] <= LEVEL).sum())
    words = f"{count:,} of {len(table):,} have an adjusted p of {LEVEL} or less."
    return words * bool(table["p_value"].notna().any())


def tests_words(table: pd.DataFrame) -> str:
    tests = [_TESTS[test] for test in table["test"].unique() if test]
    words = (
        f"P-values came from {joined(tests)}, and were adjusted over the {len(table):,} outcomes "
        "by Holm's method."
    ) * bool(tests)
    if untested := table["outcome"][table["test"] == ""].tolist():
        words += f" There is no p-value for {_some(untested)}, which would take a permutation test."
    return words.strip()


def _folds(table: pd.DataFrame) -> str:
    if (count := table["folds"].nunique()) == 1:
        return "All outcomes had the same outer folds."
    return (
        f"There were {count:,} sets of outer folds, since the outcomes differ in their rows or in "
        "the classes to stratify by."
    )


def _some(names: list[str]) -> str:
    return joined([*names[:_NAMED], *[f"{len(names) - _NAMED:,} more"] * (len(names) > _NAMED)])


def worries(results: Each, table: pd.DataFrame) -> Iterator[str]:
    """Each kind of warning once, with the outcomes that have it."""
    runs = [
        len(one.table(PERMUTATIONS.name))
        for one in results.values()
        if PERMUTATIONS.name in one.table_names
    ]
    if runs and len(table) / (max(runs) + 1) > LEVEL:
        yield (
            f"With {max(runs):,} permutations, no p can reach {LEVEL} once adjusted by Holm's "
            f"method. That takes {round(len(table) / LEVEL) - 1:,}."
        )
    found: dict[str, dict[str, str]] = {}
    for name, result in results.items():
        for note in result.notes.query("level == 'warning'").itertuples():
            found.setdefault(note.code, {}).setdefault(name, note.message)
        if doubts := interval(result).warnings:
            found.setdefault("", {})[name] = f"The interval may be too narrow. {doubts[0]}"
    for own in found.values():
        first, alike = next(iter(own)), len(set(own.values())) == 1
        yield f"{_some(list(own))}: {'' if alike else f'For {first}: '}{own[first]}"


def sections(results: Each, table: pd.DataFrame, metrics: pd.DataFrame) -> list[Section]:
    selecting = metrics.drop_duplicates("outcome")
    panels = [_panel(own) for _, own in selecting.groupby("metric", sort=False)]
    caption = "Each outcome's estimate, with its 95% interval."
    chart = forest.forest_chart("outcomes", caption, selecting, panels)
    p_values = table[["p_value", "p_holm", "p_fdr"]].map(p_cell, "ignore")
    main = pd.DataFrame(
        {
            "Outcome": table["outcome"],
            "Rows": table["n_rows"],
            "Metric": [marks.capitalised(one.info.metric.label) for one in results.values()],
            "Estimate (95% interval)": forest.cells(table),
            "Baseline": table["baseline"].map(number, "ignore"),
            "p": p_values["p_value"],
            "Holm's p": p_values["p_holm"],
            "FDR": p_values["p_fdr"],
        }
    ).dropna(axis=1, how="all")
    words = [tests_words(table), *[_FDR] * ("FDR" in main), *[_APART] * _seem_at_odds(table)]
    found = [Section("Performance", words, [chart], {"The outcomes": main})]
    if len(metrics) > len(table):
        cells = metrics.assign(
            cell=forest.cells(metrics), label=metrics["label"].map(marks.capitalised)
        )
        wide = cells.pivot_table("cell", "outcome", "label", "first", sort=False)
        shown = wide.rename_axis(index="Outcome", columns=None).reset_index()
        found.append(Section("Further metrics", tables={"Estimates (95% intervals)": shown}))
    chosen = pd.DataFrame(
        {
            "Outcome": table["outcome"],
            "Most frequent winner": table["selected"],
            "Gap": table["gap"].map(number, "ignore"),
        }
    )
    words = [
        "The gap is how much worse the winners scored on held-out rows than in tuning. Each "
        "outcome has a full report of its own, with its final model."
    ]
    return [*found, Section("Selection", words, tables={"What the inner folds chose": chosen})]


def _panel(own: pd.DataFrame) -> forest.Panel:
    """Errors in different outcomes' units can share an axis only as shares of their baselines'."""
    label, baseline = marks.capitalised(own["label"].iloc[0]), own["baseline"]
    lines = own.assign(name=own["outcome"])
    if baseline.nunique() == 1:
        return forest.Panel(label, lines, baseline.iloc[0])
    if ((own["units"] != "") & (own["direction"] == "lower") & (baseline > 0)).all():
        shares = {column: lines[column] / baseline for column in ("estimate", "low", "high")}
        return forest.Panel(f"{label}, as a share of the baseline's", lines.assign(**shares), 1.0)
    return forest.Panel(label, lines)
