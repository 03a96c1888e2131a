"""LinearSVC's path declines, or gives the scores of converged fits, on the contract's data."""

import numpy as np
import pytest

from nestfold.shortcuts.linear.svc_path import LinearSVCPath
from tests.shortcuts.cases import CASES, DATA, ORDINARY
from tests.shortcuts.test_contract import members_of, plainly, served

CASE = CASES["linear svc, path"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("data", DATA)
def test_the_path_declines_or_equals_plain_fits(data):
    members, fold = members_of(CASE), DATA[data](True)
    for member, answer in zip(members, served(members, fold, LinearSVCPath), strict=True):
        if isinstance(answer, str):
            assert data not in ORDINARY | {"float32", "zero weights"}, answer
            continue
        plain = plainly(member.set_params(**CASE.tight), fold)
        np.testing.assert_allclose(
            answer["decision_function"], plain["decision_function"], atol=1e-3, strict=True
        )
        np.testing.assert_array_equal(answer["predict"], plain["predict"], strict=True)
