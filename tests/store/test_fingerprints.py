"""Fingerprints tell procedures apart, and hold from one process to the next."""

import os
import subprocess
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import pytest
from sklearn import metrics
from sklearn.utils import all_estimators

import nestfold as nf
from nestfold.store.fingerprint import Fingerprinter
from tests.helpers import assert_same_tables
from tests.store.procedures import available, evaluate

PRELUDE = """
import abc, collections, dataclasses, enum, functools, types
import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics import fbeta_score, make_scorer
"""
# Each defines `it`, which must have another fingerprint when @ is 2 than when it is 1.
SOURCES = {
    "constant": "def it(x): return x + @",
    "statement": "def it(x):\n if x > @: return x",
    "call": "def it(x): return np.log@(x)",
    "default": "def it(x, k=@): return x * k",
    "keyword default": "def it(x, *, k=@): return x * k",
    "global": "k = @\ndef it(x): return x * k",
    "global array": "k = np.zeros(5000); k[2500] = @\ndef it(x): return x * k",
    "closure": "it = (lambda k: lambda x: x * k)(@)",
    "helper": "def helper(x): return x * @\ndef it(x): return [helper(v) for v in x]",
    "recursion": "def a(x): return it(x) + @\ndef it(x): return a(x)",
    "cached helper": "h = functools.cache(lambda x: x * @)\ndef it(x): return h(x)",
    "own module": "m = types.ModuleType('m'); m.f = lambda: @\ndef it(x): return m.f()",
    "settings": "c = types.SimpleNamespace(k=@)\ndef it(x): return c.k",
    "partial": "it = functools.partial(np.round, decimals=@)",
    "method": "class A(BaseEstimator):\n def fit(self, X): return @\nit = A()",
    "wrapped method": "from sklearn.base import TransformerMixin as T\n"
    "class A(T, BaseEstimator):\n def transform(self, X): return X * @\nit = A()",
    "inherited": "class B(Ridge):\n def fit(self, X): return @\nclass A(B): pass\nit = A()",
    "class attribute": "class A(BaseEstimator):\n k = @\nit = A()",
    "property": "class A(BaseEstimator):\n k = property(lambda self: @)\nit = A()",
    "instance": "class A(abc.ABC): pass\nit = A(); it.k = @",
    "dataclass": "it = dataclasses.make_dataclass('A', ['k'])(@)",
    "named tuple": "it = collections.namedtuple('A', 'k')(@)",
    "enum": "A = enum.Enum('A', {'k': @})\ndef it(x): return A.k.value",
    "dict subclass": "class A(dict): pass\nit = A(); it.k = @",
    "default dict": "it = collections.defaultdict(lambda: @)",
    "distribution": "it = stats.loguniform(@, 10)",
    "generator": "it = Ridge(random_state=np.random.RandomState(@))",
    "scorer": "it = make_scorer(fbeta_score, beta=@)",
    "frozen": "it = FrozenEstimator(Ridge().fit([[0], [1]], [0, @]))",
}


def fingerprint(source):
    namespace, prints = {"__name__": "script"}, Fingerprinter()
    exec(PRELUDE + source, namespace)
    return repr(prints.describe(namespace["it"])), prints.unidentified


@pytest.mark.parametrize("case", SOURCES)
def test_what_changes_behaviour_changes_the_fingerprint(case):
    one, two = (SOURCES[case].replace("@", value) for value in "12")
    assert fingerprint(one)[1] == set()
    assert fingerprint(one) == fingerprint("\n# moved down\nunrelated = 3\n" + one)
    assert fingerprint(one) != fingerprint(two)


@pytest.mark.parametrize(
    "source",
    [
        "it = iter([1])",
        "import threading\nlock = threading.Lock()\ndef it(x): return lock",
        "def it(x): return eval('k')",
        "def it(x):\n import some_script_of_mine",
        "class A: pass\nit = A(); it.left = it.right = it",
    ],
)
def test_what_cannot_be_identified_is_named_and_not_guessed(source):
    assert fingerprint(source)[1]


def test_all_of_scikit_learn_can_be_identified():
    prints = Fingerprinter()
    for _, kind in all_estimators():
        with suppress(TypeError), warnings.catch_warnings(action="ignore"):  # needs arguments
            prints.describe(kind())
    for name in metrics.get_scorer_names():
        prints.describe(metrics.get_scorer(name))
    assert prints.unidentified == set()
    assert "sklearn" in prints.packages


@pytest.fixture(scope="module")
def begun_elsewhere(tmp_path_factory):
    """Runs by a process with another hash seed."""
    folder = tmp_path_factory.mktemp("elsewhere")
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    command = [sys.executable, "-m", "tests.store.procedures", folder]
    environment = os.environ | {"PYTHONHASHSEED": seed}
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2], env=environment)
    return folder


@pytest.mark.parametrize("name", available())
@pytest.mark.slow
def test_another_process_resumes_every_kind_of_procedure(begun_elsewhere, name):
    folder = begun_elsewhere / name / "run"
    uninterrupted, tasks = nf.load(folder), sorted(folder.glob("tasks/*"))
    for path in [folder / "result.npz", folder / "model.pkl", *tasks[::2]]:
        path.unlink()
    kept = [path.stat().st_mtime_ns for path in tasks[1::2]]
    assert_same_tables(evaluate(name, folder), uninterrupted)
    assert sorted(folder.glob("tasks/*")) == tasks
    assert [path.stat().st_mtime_ns for path in tasks[1::2]] == kept
    assert nf.load_model(folder).selected
