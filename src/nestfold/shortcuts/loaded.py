"""Shortcuts for models of modules that this package does not import."""

import sys
from typing import ClassVar

from nestfold.arrays import Estimator
from nestfold.shortcuts.base import Shortcut, is_among


class ForLoadedModule(Shortcut):
    """Finds its classes among the loaded modules: whoever holds such a model has imported it."""

    library: ClassVar[str]
    class_names: ClassVar[tuple[str, ...]]

    @classmethod
    def handles(cls, estimator: Estimator, *, exactly: bool = False) -> bool:
        module = sys.modules.get(cls.library)
        loaded = tuple(getattr(module, name) for name in cls.class_names if hasattr(module, name))
        return is_among(estimator, loaded, exactly)
