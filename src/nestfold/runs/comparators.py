"""Checks the declared comparators against the design, and identifies each for resuming."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from nestfold.analyses.base import Extra
from nestfold.analyses.comparators.fits import Comparator, Comparators
from nestfold.data import matrix
from nestfold.design import Design, fewest_training_rows, short_digest
from nestfold.design.settings import ProcedureSettings
from nestfold.design.whole import on_same_folds
from nestfold.drawing.steps import model_words
from nestfold.errors import NestfoldError, Option
from nestfold.presets import Preset
from nestfold.runs.provenance import make_info, make_manifest

MOST_COMPARATORS = 25
# The preset, and the metric that tunes it.
_SIMPLE = {
    "regression": ("ridge", "mean_squared_error"),
    "binary": ("logistic", "log_loss"),
    "multiclass": ("logistic", "log_loss"),
    "survival": ("cox", ""),
}


def with_comparators(
    extras: Sequence[Extra], against: Mapping[str, tuple[Design, Callable[[], ProcedureSettings]]]
) -> list[Extra]:
    """Each has the design whose data and folds it takes. Its errors arise here, and can name it."""
    if not against:
        return list(extras)
    if len(against) > MOST_COMPARATORS:
        raise NestfoldError(
            (Option("against"), f" has {len(against):,}, past the limit of {MOST_COMPARATORS}."),
            "To choose among many, make them the candidates of one procedure.",
        )
    declared = []
    for name, (design, settings) in against.items():
        try:
            declared.append(_comparator(name, on_same_folds(design, settings())))
        except NestfoldError as error:
            raise NestfoldError((f"The comparator {name!r}: ", error.message)) from error
    others = [one for one in extras if not isinstance(one, Comparators)]
    return [*others, Comparators(families=len(others) < len(extras), against=tuple(declared))]


def selecting_alike(design: Design, candidates: Any) -> ProcedureSettings:
    """Other candidates, chosen among as the design's own are, but by the plain best score."""
    return replace(design.settings, candidates=candidates, rule="best", origin="procedure")


def simple_model(design: Design, columns: Sequence[Any]) -> ProcedureSettings:
    """A linear, logistic or Cox model behind the presets' preparation, with its penalty tuned.

    AUC or correlation could not tell when a penalty had flattened its predictions, and any other
    model would then seem to add something.
    """
    data = design.data
    positions = matrix.column_positions(data.X, columns)
    if hasattr(data.X, "tocsr") or not positions:
        raise NestfoldError(
            "A simple model needs some columns of a dense X.", "Give a Procedure instead."
        )
    rows, task = fewest_training_rows(data, design.settings, design.spec), data.outcome.type
    preset = Preset(_SIMPLE[task][0], columns=list(columns))
    family = preset.sized(data.X, task, rows, data.weight, probabilities=False)
    settings = selecting_alike(design, {_SIMPLE[task][0]: family})
    return replace(settings, metric=_SIMPLE[task][1] or settings.metric, aggregate=None)


def _comparator(name: str, design: Design) -> Comparator:
    manifest, info = make_manifest(design, None), make_info(design, {})
    versions = {k: v for k, v in manifest["versions"].items() if k != "nestfold"}
    # What cannot be fingerprinted is never taken for an earlier comparator.
    unique = secrets.token_hex() * bool(manifest["unidentified"])
    parts = [manifest[name] for name in ("procedure", "evaluation", "splits")]
    sets = [family["columns"] for family in info.families]
    facts = {
        "models": list(dict.fromkeys(model_words(family) for family in info.families)),
        "columns": None if None in sets else list(dict.fromkeys(c for own in sets for c in own)),
        "n_candidates": info.n_candidates,
        "metric": info.metric.label,
        "versions": versions,
    }
    return Comparator(name, design, short_digest([*parts, versions, unique]), facts)
