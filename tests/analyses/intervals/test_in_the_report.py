import html

import pytest

import nestfold as nf
from nestfold.drawing import Place
from nestfold.report.contents import report_sections
from nestfold.report.page import charts_of
from nestfold.report.summary import analysis_lines, placed
from nestfold.wording import number
from tests.analyses.plain_runs import numeric, ridge

EXTRAS = {
    "bates": {"repeats": 1, "folds": 3},
    "conservative_z": {"halvings": 2, "splits": 1},
    "bbc": {"bootstraps": 100},
    "permutation": {"n_permutations": 9},
}


@pytest.fixture(scope="module")
def result():
    return nf.evaluate(ridge(), *numeric(), outer=3, extras=EXTRAS)


def test_the_summary_shows_the_default_interval_under_the_estimate(result):
    lines = [line for line in str(result).splitlines() if line[:1].isalpha()]
    assert [line.split()[0] for line in lines[1:3]] == ["Estimate", "Interval"]
    assert f"to {number(nf.interval(result).high)} (95%, corrected t)" in lines[2]
    headings = [
        heading for heading, _ in placed(analysis_lines(result), Place.ESTIMATE, Place.EXTRAS)
    ]
    assert headings == ["Interval", "Interval", "Interval", "Cross-check"]


def test_the_page_has_each_method_with_its_limits(result, tmp_path):
    page = html.unescape(nf.write_report(result, tmp_path / "report.html").read_text("utf-8"))
    for method in ("corrected_t", "bates", "conservative_z", "bbc"):
        assert nf.interval(result, method).limits in page
    assert "9 permutations of the outcome between rows" in page
    charts = {c.name: c.table for c in charts_of(report_sections(result))}
    assert charts["intervals"]["high"].iloc[1] == nf.interval(result, "bates").high
    assert charts["permutations"]["score"].equals(result.table("permutation")["score"])
