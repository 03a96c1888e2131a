import re
from contextlib import contextmanager

import pytest

from nestfold.cli.spelling import in_command_terms
from nestfold.errors import NestfoldError


@contextmanager
def refused(match):
    """Expects an error, and matches it as the command words it."""
    with pytest.raises(NestfoldError) as caught:
        yield
    assert re.search(match, in_command_terms(caught.value.message))
