"""The page and the files beside it, for every kind of result."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV

import nestfold as nf
from nestfold.report.contents import report_sections
from nestfold.report.export import write_outputs
from nestfold.report.page import charts_of
from nestfold.wording import number
from tests.report.cases import (
    KINDS,
    LABELS,
    classes,
    numbers,
    page_of,
    page_words,
    result_of,
    ridge,
    stored,
)

pytestmark = pytest.mark.filterwarnings("error")

CLASSES = {"confusion", "roc", "precision_recall"}
GAPS = {"inner_outer", "gaps"}
# Drawing is slow, so the figures that every page has are drawn once for each layout of folds.
COMMON = {"outer_folds", "inner_folds", "outer_scores", "wins", "margins", "features", *GAPS}
LAYOUTS = {"binary", "time zone", "row order", "subsamples", "leave one out", "black box", "scorer"}
FIGURES = {
    "binary": {"inner_folds", "outer_scores", "wins", "tuning_1", *CLASSES, *GAPS},
    "every question": {"comparators", "comparators_roc", "subgroups", "centres", "learning_curve"},
    "many classes": CLASSES,
    "regression": {"predicted_observed", "residuals", "gap_split"},
    "survival": {"survival"},
    "horizon": {"survival", "calibration", "decision_curve"},
    "time": {"through_time"},
    "leave one out": CLASSES,
    "optuna": {"tuning_1"},
    "thresholds": {"tuning_1"},
    "per group": {"groups"},
    "one standard error": {"families", "tuning_1", "tuning_2"},
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_every_kind_of_result_has_a_page_and_a_summary(kind):
    result = result_of(kind)
    sections = report_sections(result)
    charts, words = charts_of(sections), page_words(result)
    names = [chart.name for chart in charts]
    assert len(set(names)) == len(names)
    assert set(names) >= FIGURES.get(kind, set()) | {"outer_folds"}
    for chart in charts:
        if chart.name in COMMON and kind not in LAYOUTS:
            continue
        figure = Figure()
        chart.draw(figure.subplots(**chart.panels))
        assert figure.axes[0].has_data() or figure.axes[0].artists, chart.name
        assert len(chart.table)
    first_screen = words.partition(" used")[0]
    for expected in (number(result.estimate), "Baseline", "Interval", "gap", "cannot be seen"):
        assert expected in first_screen
    assert not re.search(r"\bnan\b|np\.", words + str(result), re.IGNORECASE)
    assert len(str(result).splitlines()) <= {"odd text": 36, "every question": 45}.get(kind, 30)


def test_warnings_and_the_ledger_are_on_the_first_screen():
    result = result_of("failures")
    result = replace(result, info=replace(result.info, ledger=(2, 3)))
    worries = page_words(result).partition("Before you trust")[2].partition(" used")[0]
    for text in (worries, " ".join(str(result).split())):
        assert "failed in an inner fold" in text
        assert "procedure 2 of 3 evaluated on these data" in text
        assert "fresh evaluation" in text
    assert "Before you trust" not in page_words(result_of("regression"))


def test_outputs_hold_each_figure_and_table_with_labels_as_text(tmp_path):
    X, y = classes()
    result = stored(RidgeClassifierCV(), X, np.array(LABELS)[y], metric="accuracy")
    page = write_outputs(result, tmp_path).read_text(encoding="utf-8")
    names = set(nf.figures(result))
    assert set(re.findall('<figure id="figure-(.*?)"', page)) == names - {"features"}
    files = {path.name for path in (tmp_path / "figures").iterdir()}
    assert files == {f"{name}.{kind}" for name in names for kind in ("svg", "png", "csv")}
    assert {path.stem for path in (tmp_path / "tables").iterdir()} == set(result.table_names)
    for path in ("figures/confusion.csv", "tables/predictions.csv"):
        assert set(pd.read_csv(tmp_path / path)["y_true"]) == {"_$a^$", "'=再発"}


def test_the_page_of_many_rows_is_small(tmp_path):
    result = nf.evaluate(
        ridge().estimator, *numbers(100_000), metric="mse", outer=2, time=np.arange(100_000)
    )
    page = nf.write_report(result, tmp_path / "new" / "report.html")
    assert page.stat().st_size < 800_000
    assert "3,000 of the 100,000 times are drawn" in page.read_text(encoding="utf-8")


def test_write_report_refuses_what_it_cannot_use(tmp_path):
    result, data = result_of("regression"), tmp_path / "cohort.csv"
    data.write_text("age")
    for given, path, cause in [
        (result, tmp_path, "is a folder"),
        (result, data, "is not a page"),
        ("study", tmp_path / "report.html", "not from a str"),
    ]:
        with pytest.raises(nf.NestfoldError, match=cause):
            nf.write_report(given, path)
    assert data.read_text() == "age"


def test_figures_are_numbered_in_order_whichever_process_drew_them(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "nestfold.drawing.side_by_side.all_forms", lambda _: {"svg": b"<svg></svg>"}
    )
    page = write_outputs(result_of("binary"), tmp_path, cores=2).read_text("utf-8")
    for prefix in ("Figure ", "Figure S", "Table ", "Table S"):
        numbers = [int(number) for number in re.findall(rf"<b>{prefix}(\d+)", page)]
        assert numbers == list(range(1, len(numbers) + 1))
        assert len(numbers) > 3


def test_the_page_follows_a_paper_and_gives_a_question_one_figure_and_one_table():
    page = page_of(result_of("every question"))
    questions = re.findall(
        r'<section id="section-\d+" class="question">\s*<h2>(.*?)</h2>(.*?)</section>', page, re.S
    )
    assert [title for title, _ in questions] == [
        *("Data", "Performance", "Comparators", "Subgroups", "Centres", "Calibration"),
        *("Net benefit", "Final model", "Inner-outer gap", "Selection", "Learning curve"),
    ]
    assert all(own.count("<figure") <= 1 >= own.count("<table") for _, own in questions)
    folded = re.findall("<details>\\s*<summary>(.*?)<", page.partition('id="methods"')[2])
    assert {"Folds", "Settings", "Checks and notes", "Reporting checklist"} <= set(folded)


def test_the_checklist_credits_the_page_only_with_what_it_holds():
    def places(kind):
        rows = re.findall(
            r"<td>([^<]*)</td>\s*<td[^>]*>[^<]*</td>\s*<td[^>]*>([^<]*)</td>",
            page_of(result_of(kind)),
        )
        return dict(rows)

    assert (places("regression")["22"], places("binary")["22"]) == ("Final model", "")
    assert (places("every question")["12d, 23b"], places("binary")["12d, 23b"]) == ("Centres", "")
    assert "does not make a paper compliant" in page_words(result_of("binary"))


@pytest.mark.parametrize(
    ("strength", "verdict"), [(0.003, "are miscalibrated: too timid"), (1, "")]
)
def test_the_first_screen_says_when_probabilities_are_miscalibrated(strength, verdict):
    result = nf.evaluate(LogisticRegression(C=strength), *classes(600), metric="roc_auc")
    for text in (page_words(result).partition(" used")[0], " ".join(str(result).split())):
        assert ("miscalibrated" in text) == bool(verdict)
        assert verdict in text
        assert f"slope {nf.calibration(result).slope:.3f}" in text or not verdict
