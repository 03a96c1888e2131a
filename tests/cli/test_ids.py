"""The checks read a table's ids, though they are no predictors."""

import pytest


@pytest.mark.parametrize(
    ("heading", "flags", "words"),
    [
        ("visit", "--drop visit", "Ids in 'visit' share a stem"),
        ("visit", "--id visit", "Ids in 'visit' share a stem"),
        ("", "", "share a stem, as 'P0_V0' and 'P0_V1' do"),
    ],
)
def test_ids_that_share_a_stem_are_a_warning(nestfold, save, heading, flags, words):
    def with_visits(frame):
        frame.insert(0, heading, frame.pop("patient") + "_V" + (frame.index % 2).astype(str))
        return frame

    save(labels=None, change=with_visits)
    line = f"run cohort.csv --target y --models ridge --outer 2 --inner 2 --json {flags}"
    [note] = (one for one in nestfold(line).json["notes"] if one["code"] == "undeclared-group")
    assert note["level"] == "warning"
    assert words in note["message"]
