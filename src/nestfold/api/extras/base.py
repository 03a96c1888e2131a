"""An extra: an analysis that needs the data or more fits, and leaves tables in the result."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import pandas as pd

from nestfold.api.study import Study
from nestfold.engine.nested import Finished
from nestfold.engine.session import Session


class Extra(ABC):
    """A frozen dataclass whose fields are the user's options, all plain values."""

    name: ClassVar[str]
    title: ClassVar[str]  # for the progress bar and the plan

    @abstractmethod
    def fits(self, study: Study) -> int:
        """How many more fits it takes. Raises NestfoldError if it cannot run on this study."""

    @abstractmethod
    def run(
        self, study: Study, session: Session, finished: Sequence[Finished]
    ) -> dict[str, pd.DataFrame]:
        """Its tables by name. Work done through `session` is shared out, stored and resumed."""
