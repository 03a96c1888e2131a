"""Candidates: one family with one setting, reduced to the steps that must be fitted."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV

from nestfold.arrays import Estimator
from nestfold.design.abilities import will_offer
from nestfold.design.families import Family
from nestfold.design.frames import on_arrays
from nestfold.design.spelling import short_names, show, told_apart
from nestfold.design.steps import Step, flatten, is_chain, is_skipped, make_step
from nestfold.design.trials import Trials
from nestfold.errors import NestfoldError, suggest


@dataclass(frozen=True, eq=False)
class Candidate:
    label: str
    family_name: str
    family: Family
    params: Mapping[str, Any]
    steps: tuple[Step, ...]
    threshold: float | None = None
    shown: Mapping[str, str] = field(default_factory=dict)  # its settings, as its label has them
    key: str = ""  # its briefest label, which names its tasks in a run directory

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that sets this candidate apart within its family."""
        if self.threshold is None:
            return dict(self.params)
        taken = "threshold" in self.params  # by a parameter of the estimator
        return {**self.params, "thresholds" if taken else "threshold": self.threshold}

    @property
    def needs_names(self) -> bool:
        """Whether it could tell a frame from an array of the same numbers."""
        return self.steps[0].wants_frame

    def place_of(self, step: Step) -> str:
        """One of its steps, to begin a sentence."""
        kind = type(step.estimator).__name__
        return f"In {self.family_name!r}, " + (
            f"step {step.name!r} ({kind})" if step.name else kind
        )

    def build(self) -> Estimator:
        """The user's real estimator with this setting, unfitted and private."""
        made, method = _configured(self.family.estimator, self.params), self.family.calibrate
        return CalibratedClassifierCV(made, method=method, ensemble=False) if method else made


class CandidateMaker:
    """Makes one family's candidates, examining each distinct step only once."""

    def __init__(self, name: str, family: Family) -> None:
        self._name, self._family = name, family
        self._steps: dict[Any, tuple[Any, list[Step]]] = {}
        self._keys = Counter[str]()

    def make(self, params: Mapping[str, Any]) -> list[Candidate]:
        """The candidate with this setting, or one for each threshold."""
        family = self._family
        try:
            steps = on_arrays([*self._steps_of(family.estimator, params, "")])
            plain = Candidate("", self._name, family, params, steps)
            if family.calibrate:
                plain = replace(plain, steps=(make_step("", plain.build()),))
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise _unusable(self._name, family, params, error) from error
        if family.calibrate and any(step.stops_early for step in steps):
            raise NestfoldError(
                f"The family {self._name!r} is calibrated, so its booster has no rows to stop on.",
                "Tune the number of rounds instead of stopping early, or do not calibrate.",
            )
        if not steps or not will_offer(plain.steps[-1].estimator, "predict"):
            raise NestfoldError(
                f"A candidate of {self._name!r} cannot predict.",
                "End its pipeline with a classifier or a regressor.",
            )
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
        brief = {name: show(value) for name, value in candidate.settings.items()}
        key = _label(self._name, brief, self._keys)
        return replace(candidate, label=key, shown=brief, key=key)


def _label(family_name: str, texts: Mapping[str, str], seen: Counter[str]) -> str:
    short = short_names(list(texts))
    words = ", ".join(f"{short[name]}={text}" for name, text in texts.items())
    words = f"{family_name}: {words}" if words else family_name
    seen[words] += 1
    return words if seen[words] == 1 else _label(f"{words} #{seen[words]}", {}, seen)


def labelled_apart(selections: Sequence[Sequence[Candidate]]) -> list[list[Candidate]]:
    """With labels that show how settings differ, within each selection and between them."""
    values: dict[tuple[str, str], dict[int, Any]] = {}
    for one in chain(*selections):
        for name, value in one.settings.items():
            values.setdefault((one.family_name, name), {})[id(value)] = value
    texts = {
        place: dict(zip(own, told_apart(list(own.values())), strict=True))
        for place, own in values.items()
    }

    def labelled(one: Candidate, seen: Counter[str]) -> Candidate:
        shown = {k: texts[one.family_name, k][id(v)] for k, v in one.settings.items()}
        label = _label(one.family_name, shown, seen)
        same = (label, shown) == (one.label, one.shown)
        return one if same else replace(one, label=label, shown=shown)

    return [list(map(partial(labelled, seen=Counter()), own)) for own in selections]


def _configured(estimator: Estimator, params: Mapping[str, Any]) -> Estimator:
    made = clone(estimator, safe=False)
    if not params:
        return made
    return made.set_params(**{name: clone(value, safe=False) for name, value in params.items()})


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
    if len(families) < len(given):
        raise NestfoldError("Two families' names are the same as text.", "Give each its own.")
    return families


def expand(
    families: Mapping[str, Family], seed: int
) -> tuple[tuple[Candidate, ...], tuple[Candidate, ...]]:
    """The candidates known in advance, and the same with an example of each adaptive family."""
    examples: list[Candidate] = []
    for name, family in families.items():
        maker, adaptive = CandidateMaker(name, family), family.search == "optuna"
        settings = [Trials(family, seed, "lower").propose()] if adaptive else family.settings(seed)
        examples += [one for params in settings for one in maker.make(params)]
    [examples] = labelled_apart([examples])
    return tuple(c for c in examples if c.family.search != "optuna"), tuple(examples)
