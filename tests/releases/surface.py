"""Lists what users can name: functions, arguments, attributes and the command's flags."""

import inspect
import os
import re
from unittest import mock

from sklearn.linear_model import LogisticRegression

import nestfold as nf
from tests.releases.cases import X, Y, command

COMMANDS = ("run", "plan", "init", "report", "predict", "gap", "compare")


def signature(function):
    """Each parameter's kind and default, and its place if it can be given by position."""
    return {
        name: " ".join(
            [one.kind.name.lower()]
            + [f"at {place}"] * (one.kind <= one.POSITIONAL_OR_KEYWORD)
            + [f"= {one.default!r}"] * (one.default is not one.empty)
        )
        for place, (name, one) in enumerate(inspect.signature(function).parameters.items())
    }


def members(thing):
    """Public attributes, and the signatures of methods, but for what other libraries add."""
    own = [kind for kind in type(thing).__mro__ if kind.__module__.startswith("nestfold")]
    names = {name for holder in (thing, *own) for name in getattr(holder, "__dict__", ())}
    found = {
        name: getattr(thing, name, None)
        for name in sorted(names)
        if not re.fullmatch("_.*|set_.*_request", name) and hasattr(thing, name)
    }
    return {name: signature(one) if inspect.ismethod(one) else {} for name, one in found.items()}


def objects(folder):
    family = nf.grid(LogisticRegression(), {"C": [0.01, 1]})
    procedure = nf.Procedure(family, metric="accuracy", inner=2)
    result = nf.evaluate(procedure, X, Y, outer=3, run_dir=folder)
    other = nf.evaluate(LogisticRegression(C=0.001), X, Y, metric="accuracy", outer=3)
    return {
        "ElasticNetLogistic": nf.ElasticNetLogistic().fit(X, Y),
        "ForwardFolds": nf.ForwardFolds(),
        "Result": result,
        "Result.info": result.info,
        "Result.info.metric": result.info.metric,
        "Result.outer": result.outer,
        "Result.outer.splits[0]": result.outer.splits[0],
        "calibration()": nf.calibration(result),
        "compare()": nf.compare(result, other),
        "figures()[name]": next(iter(nf.figures(result).values())),
        "gap()": nf.gap(result),
        "gap_from_scores()": nf.gap_from_scores([0.8, 0.9], [0.7, 0.8], metric="accuracy"),
        "grid()": family,
        "interval()": nf.interval(result),
        "load_model()": nf.load_model(folder),
        "metric()": nf.metric(max, direction="lower"),
        "permutation_test()": nf.permutation_test(procedure, X, Y, outer=2, n_permutations=1),
        "plan()": nf.plan(procedure, X, Y),
        "stability()": nf.stability(result),
        "Procedure": procedure.fit(X, Y),
    }


def flags(name):
    """Those that begin a line of the help. Others are only mentioned there."""
    with mock.patch.dict(os.environ, COLUMNS="300"):
        text = re.sub(r"\x1b\[[\d;]*m", "", command(name, "--help"))
    starts = re.findall(r"^\W{0,6}?((?:--[a-z-]+ +)+)", text, re.MULTILINE)
    return sorted({flag for start in starts for flag in start.split()})


def surface(folder):
    """Nested dicts, to which a later release may only add."""
    public = {name: getattr(nf, name) for name in nf.__all__}
    # Users get these two, but do not make them.
    made = {name: one for name, one in public.items() if name not in ("Result", "NestfoldError")}
    return {
        "names": {name: signature(made[name]) if name in made else {} for name in public},
        "attributes": {name: members(thing) for name, thing in objects(folder).items()},
        "flags": {name: {flag: {} for flag in flags(name)} for name in COMMANDS},
    }
