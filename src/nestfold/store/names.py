"""The names under which manifests and model.pkl know nestfold's own classes and functions."""

import io
import pickle
from typing import Any

# By the module that a release stored: its names, and the module that holds them now. When code
# moves, add its last home below its first. Never change or remove a stored name.
_HOMES = {
    ("nestfold.api.final_model", "FinalModel"): "nestfold.engine.final_model",
}


def first_stored_in(module: str, name: str) -> str:
    """The module that fingerprints give for this name, so that moving code changes none."""
    earlier = (old for (old, own), now in _HOMES.items() if (now, own) == (module, name))
    return next(earlier, module)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(_HOMES.get((module, name), module), name)


def unpickle(content: bytes) -> Any:
    return _Unpickler(io.BytesIO(content)).load()
