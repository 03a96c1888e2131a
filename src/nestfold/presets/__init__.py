"""Ready-made families of candidates, with their preprocessing inside the folds."""

from nestfold.presets.catalogue import PRESETS, default_presets, find_preset, preset_family
from nestfold.presets.preprocessing import preprocessing
from nestfold.presets.recipe import Shape

__all__ = ["PRESETS", "Shape", "default_presets", "find_preset", "preprocessing", "preset_family"]
