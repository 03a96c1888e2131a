"""Ready-made families of candidates, with their preprocessing inside the folds."""

from nestfold.presets.catalogue import PRESETS, default_presets, find_preset
from nestfold.presets.preprocessing import preprocessing
from nestfold.presets.preset import Preset
from nestfold.presets.recipe import Shape

__all__ = ["PRESETS", "Preset", "Shape", "default_presets", "find_preset", "preprocessing"]
