import pytest

from nestfold.errors import NestfoldError
from nestfold.tables.scores import read_scores


def test_scores_in_any_form(save, workbook):
    rows = [["repeat", "fold", "inner", "outer"], [1, "A", 0.8, 0.75], [2, "A", 0.9, 0.5]]
    german = "Scores\n\nOuter;Inner ;Fold;Repeat\n0,75;0,8;A;1\n0,5;0,9;A;2.0\nMean;0,85;;\n"
    for path in [save(german.encode("utf-16")), workbook({"Scores": rows})]:
        scores = read_scores(path)
        assert scores.inner.tolist() == [0.8, 0.9]
        assert scores.outer.tolist() == [0.75, 0.5]
        assert scores.repeat.tolist() == [1, 2]
        assert scores.fold.tolist() == ["A", "A"]


def test_repeat_and_fold_are_optional(save):
    scores = read_scores(save("inner,outer\n1,2\n1,2\n"))
    assert (scores.repeat, scores.fold, scores.outer.tolist()) == (None, None, [2, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("inner,outer\n1,2\n3,\n", "Line 3 .* nothing in column 'outer'"),
        ("inner,outer\n1,2\n\n3,\n", "Line 4 .* nothing in column 'outer'"),
        ("inner,outer\nNA,2\n3,4\n", "Line 2 .* 'NA' in column 'inner'"),
        ("inner,outer\n1,2\n3,failed\n", "Line 3 .* 'failed'"),
        ("fold,inner,outer\nF1,1,2\nF2,,\n", "Line 3 .* nothing"),
        ("fold,inner,outer\n1,1,2\n01,3,4\n", "Line 3 .* fold 1 again, after line 2"),
        ("repeat,fold,inner,outer\n1,1,1,2\n2,1,1,2\n2,1,3,4\n", "Line 4 .* fold 1 of repeat 2"),
        ("fold,inner,outer\n1,1,2\n,3,4\n", "Line 3 .* needs its fold"),
        ("inner,outter\n1,2\n", "Did you mean 'outter'"),
    ],
)
def test_faulty_scores_are_refused(save, text, message):
    with pytest.raises(NestfoldError, match=message):
        read_scores(save(text))
