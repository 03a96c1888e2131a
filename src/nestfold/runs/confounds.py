"""What declaring confounds, or correcting for them, adds to an evaluation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from nestfold.analyses.base import Extra
from nestfold.analyses.confounds.control import ShuffledControl, needs_control
from nestfold.analyses.permutation.fits import Permutation
from nestfold.data import CONFOUNDS, is_frame
from nestfold.data.covariates import as_columns
from nestfold.design import Design, Note
from nestfold.design.covariate_checks import CONFOUND, check_levels, checked_columns
from nestfold.design.settings import ProcedureSettings
from nestfold.errors import NestfoldError, listing, spell
from nestfold.estimators.confounds import ConfoundTerms
from nestfold.runs.comparators import simple_model

ALONE = "confounds alone"
PERMUTATIONS = 99  # unless the user says otherwise


def on_confounds(design: Design) -> Design:
    """With the confounds as its predictors, once they are known to be usable."""
    data = design.data
    check_levels(data, [*checked_columns(data, CONFOUNDS, CONFOUND)], design.outer, "Outer {}")
    return replace(design, data=replace(data, X=as_columns(data.metadata[CONFOUNDS], CONFOUNDS)))


def confounds_model(design: Design) -> ProcedureSettings:
    """With splines, since a straight line would understate what a confound can do."""
    settings = simple_model(design, list(design.data.X.columns))
    assert isinstance(settings.candidates, Mapping)
    for family in settings.candidates.values():
        family.estimator.set_params(encode=ConfoundTerms())
    return settings


def declines_test(extras: Any) -> bool:
    options = extras.get(Permutation.name) if isinstance(extras, Mapping) else None
    return isinstance(options, Mapping) and options.get("n_permutations") == 0


def with_test(design: Design, extras: Sequence[Extra]) -> tuple[list[Extra], list[Note]]:
    """A test that was not asked for by name must not cost the estimate."""
    if any(isinstance(one, Permutation) for one in extras):
        return [*extras], []
    try:
        (test := Permutation(PERMUTATIONS)).fits(design)
    except NestfoldError as error:
        message = (
            f"Whether the predictors add to the confounds was not tested. {spell(error.cause)}"
        )
        return [*extras], [Note("confounds-untested", message, "warning")]
    return [*extras, test], []


def controls(design: Design) -> list[Extra]:
    return (
        [ShuffledControl.of(design)] if any(map(needs_control, design.procedure.examples)) else []
    )


def confound_notes(design: Design) -> Iterator[Note]:
    data, sets = design.data, list(design.procedure.columns.values())
    if not is_frame(data.X):
        return
    places = range(data.n_features) if None in sets else {at for own in sets for at in own or ()}
    used = {data.feature_names[place] for place in places}
    if both := [name for name in as_columns(data.metadata[CONFOUNDS], CONFOUNDS) if name in used]:
        message = f"The estimate also uses {listing(both)} as a predictor. Take confounds out of X."
        yield Note("confound-is-predictor", message, "warning")
