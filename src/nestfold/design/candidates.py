"""Candidates: one family with one setting, reduced to the steps that must be fitted."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV

from nestfold.arrays import Estimator
from nestfold.design.families import Family
from nestfold.design.steps import Step, flatten, is_chain, is_skipped, make_step, will_offer
from nestfold.errors import NestfoldError, suggest


@dataclass(frozen=True, eq=False)
class Candidate:
    label: str
    family_name: str
    family: Family
    params: Mapping[str, Any]
    steps: tuple[Step, ...]
    threshold: float | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that sets this candidate apart within its family."""
        return {**self.params, **({} if self.threshold is None else {"threshold": self.threshold})}

    def build(self) -> Estimator:
        """The user's real estimator with this setting, unfitted and private."""
        return _calibrated(_configured(self.family.estimator, self.params), self.family)


class CandidateMaker:
    """Makes one family's candidates, examining each distinct step only once."""

    def __init__(self, name: str, family: Family) -> None:
        self._name, self._family = name, family
        self._steps: dict[Any, tuple[Any, list[Step]]] = {}
        self._labels: Counter[str] = Counter()

    def make(self, params: Mapping[str, Any]) -> list[Candidate]:
        """The candidate with this setting, or one for each threshold."""
        family = self._family
        try:
            if family.calibrate:
                built = _calibrated(_configured(family.estimator, params), family)
                steps = [make_step("", built)]
            else:
                steps = list(self._steps_of(family.estimator, params, ""))
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise _unusable(self._name, family, params, error) from error
        if family.calibrate and any(
            s.stops_early for s in self._steps_of(family.estimator, params, "")
        ):
            raise NestfoldError(
                f"The family {self._name!r} is calibrated, so its booster has no rows to stop on.",
                "Tune the number of rounds instead of stopping early, or do not calibrate.",
            )
        if not steps or not will_offer(steps[-1].estimator, "predict"):
            raise NestfoldError(
                f"A candidate of {self._name!r} cannot predict.",
                "End its pipeline with a classifier or a regressor.",
            )
        plain = Candidate("", self._name, family, params, tuple(steps))
        thresholds = [None] if family.thresholds is None else map(float, family.thresholds)
        return [self._labelled(replace(plain, threshold=threshold)) for threshold in thresholds]

    def _steps_of(self, estimator: Any, params: Mapping[str, Any], name: str) -> Iterator[Step]:
        parts = dict(estimator.steps) if is_chain(estimator) else {}
        if parts and all(key.partition("__")[0] in parts for key in params):
            if len(parts) < len(estimator.steps):
                raise ValueError("two steps of the pipeline have the same name")
            for part, step in parts.items():
                prefix = f"{part}__"
                own = {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}
                path = f"{name}__{part}" if name else part
                yield from self._steps_of(params.get(part, step), own, path)
        elif params or not is_skipped(estimator):
            key = (name, id(estimator), *((k, id(v)) for k, v in params.items()))
            if key not in self._steps:
                # Holding the objects keeps their ids from being reused.
                self._steps[key] = ((estimator, params), self._examine(estimator, params, name))
            yield from self._steps[key][1]

    def _examine(self, estimator: Any, params: Mapping[str, Any], name: str) -> list[Step]:
        if params and hasattr(estimator, "get_params") and not is_chain(estimator):
            [plain] = self._steps_of(estimator, {}, name)
            if varied := plain.varied(params):
                return [varied]
        return [make_step(*step) for step in flatten(_configured(estimator, params), name)]

    def _labelled(self, candidate: Candidate) -> Candidate:
        settings = candidate.settings
        short = short_names(list(settings))
        shown = ", ".join(f"{short[name]}={show(value)}" for name, value in settings.items())
        label = f"{self._name}: {shown}" if shown else self._name
        self._labels[label] += 1
        count = self._labels[label]
        return replace(candidate, label=label if count == 1 else f"{label} #{count}")


def _configured(estimator: Estimator, params: Mapping[str, Any]) -> Estimator:
    made = clone(estimator, safe=False)
    if not params:
        return made
    return made.set_params(**{name: clone(value, safe=False) for name, value in params.items()})


def _calibrated(estimator: Estimator, family: Family) -> Estimator:
    if not family.calibrate:
        return estimator
    return CalibratedClassifierCV(estimator, method=family.calibrate, ensemble=False)


def _unusable(
    name: str, family: Family, params: Mapping[str, Any], error: Exception
) -> NestfoldError:
    swapped = {key: value for key, value in params.items() if hasattr(value, "get_params")}
    for step, part in flatten(family.estimator):
        if isinstance(part, type):
            return NestfoldError(
                f"Step {step!r} of the family {name!r} is a class, not an estimator.",
                f"Write {part.__name__}().",
            )
    known = set(family.estimator.get_params())
    known |= {f"{key}__{own}" for key, value in swapped.items() for own in value.get_params()}
    for key in params:
        if key not in known:
            prefixed = sorted(option for option in known if option.endswith(f"__{key}"))
            remedy = f"Did you mean {prefixed[0]!r}?" if prefixed else suggest(key, sorted(known))
            return NestfoldError(f"Unknown parameter {key!r} in the family {name!r}.", remedy)
    return NestfoldError(
        f"The family {name!r} cannot be set up with {dict(params)!r}: {error}",
        "Check that its estimator can be cloned, and takes these parameters together.",
    )


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Parameter names without their step, where that leaves them distinct."""
    tails = [name.rpartition("__")[2] for name in names]
    return {n: t if tails.count(t) == 1 else n for n, t in zip(names, tails, strict=True)}


def show(value: Any) -> str:
    """A parameter value in a few characters, with 1 and 1.0 kept apart."""
    if isinstance(value, float | np.floating):
        return repr(float(f"{value:.4g}"))
    if hasattr(value, "__name__"):
        return str(value.__name__)
    text = " ".join(str(value).split())
    return type(value).__name__ if len(text) > 40 or " at 0x" in text else text


def named_families(candidates: Any) -> dict[str, Family]:
    """The `candidates` argument as families by name."""
    given = candidates if isinstance(candidates, Mapping) else {None: candidates}
    if not given:
        raise NestfoldError("There are no candidates.", "Give at least one estimator.")
    families = {}
    for name, one in given.items():
        family = one if isinstance(one, Family) else Family(one)
        last = family.estimator
        while is_chain(last) and last.steps:
            last = last.steps[-1][1]
        default = "pipeline" if is_skipped(last) else type(last).__name__
        families[default if name is None else str(name)] = family
    return families
