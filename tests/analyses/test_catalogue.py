"""The list of analyses, and that none of them goes by a name that is only for display."""

from dataclasses import fields, replace
from importlib import import_module
from pathlib import Path

import pytest

import nestfold as nf
from nestfold.analyses import catalogue
from nestfold.analyses.base import Analysis
from nestfold.design.metrics import resolve_metric
from nestfold.drawing import Place, Section, SummaryLine
from nestfold.report.contents import report_sections
from tests.analyses.plain_runs import numeric, ridge
from tests.report.cases import page_of


@pytest.fixture(scope="module")
def result():
    return nf.evaluate(ridge(), *numeric(), outer=2)


def test_every_folder_with_an_analysis_is_listed_once():
    folders = [path.parent.name for path in Path(catalogue.__file__).parent.glob("*/analysis.py")]
    offered = [import_module(f"nestfold.analyses.{name}.analysis").ANALYSIS for name in folders]
    assert sorted(map(id, offered)) == sorted(map(id, catalogue.ANALYSES))


def test_a_new_analysis_goes_where_it_says_whatever_its_words(result, monkeypatch):
    added = Analysis(
        lines=lambda _: [SummaryLine(Place.EXTRAS, "Interval", "Not under the estimate.")],
        sections=lambda _: [Section("Last", ["- a family's name"])],
    )
    monkeypatch.setattr(catalogue, "ANALYSES", (*catalogue.ANALYSES, added))
    summary, sections = str(result), report_sections(result)
    assert summary.index("Winners") < summary.index("Not under") < summary.index("Checks")
    page = page_of(result)
    assert sections[-1].title == "Last"
    assert "<p>- a family&#39;s name</p>" in page


def test_a_renamed_metric_keeps_its_interval_and_compares():
    renamed = replace(resolve_metric("rmse"), name="error", label="error")
    extras = {"bates": {"repeats": 1, "folds": 3}}
    usual, other = (
        nf.evaluate(ridge(metric), *numeric(), outer=2, extras=extras)
        for metric in ("rmse", renamed)
    )
    assert nf.interval(other, "bates").high == nf.interval(usual, "bates").high
    assert nf.compare(usual, other).difference == 0


@pytest.mark.parametrize("read", ["calibration", "figures", "gap", "interval", "stability"])
def test_only_a_result_is_read(read, result):
    with pytest.raises(nf.NestfoldError, match="a DataFrame"):
        getattr(nf, read)(result.folds)


@pytest.mark.parametrize(
    ("name", "option"),
    [
        (name, option.name)
        for name, extra in catalogue.EXTRAS.items()
        for option in fields(extra)
        if type(option.default) is int
    ],
)
@pytest.mark.parametrize("count", [0, 2.5, True, 10**6])
def test_every_count_of_an_extra_is_checked(name, option, count):
    with pytest.raises(nf.NestfoldError, match=f"{option}={count} of the extra '{name}'"):
        catalogue.resolve_extras({name: {option: count}})
