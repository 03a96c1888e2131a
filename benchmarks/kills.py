"""Kill a run at seeded random moments, resume it, and compare with an uninterrupted run."""

import multiprocessing
import random
import tempfile
import time
from pathlib import Path

from sklearn.tree import DecisionTreeClassifier

import nestfold as nf
from benchmarks import workloads
from benchmarks.timing import header, row

FORKSERVER = multiprocessing.get_context("forkserver")


def evaluate(folder):
    trees = nf.grid(DecisionTreeClassifier(), {"max_depth": [1, 2, 3, None]})
    X, y = workloads.cancer()
    procedure = nf.Procedure(trees, metric="roc_auc")
    return nf.evaluate(procedure, X[:150], y[:150], run_dir=folder, progress=False)


def committed(folder):
    """Each task file, with marks that doing its work again would change."""
    stats = {path.name: path.stat() for path in folder.glob("tasks/*.npz")}
    return {(name, stat.st_ino, stat.st_mtime_ns) for name, stat in stats.items()}


def kill(folder, n_tasks, delay):
    """SIGKILL the run a moment after it has so many tasks. False if it ended first."""
    process = FORKSERVER.Process(target=evaluate, args=[folder])
    process.start()
    while process.is_alive() and not (folder.exists() and len(committed(folder)) >= n_tasks):
        time.sleep(0.001)
    time.sleep(delay)
    process.kill()
    process.join()
    return process.exitcode < 0


def same_tables(one, other):
    names = one.table_names
    return names == other.table_names and all(one.table(n).equals(other.table(n)) for n in names)


def main(n_kills=100):
    FORKSERVER.set_forkserver_preload(["nestfold.api.evaluation", "benchmarks.workloads"])
    chance, outcomes = random.Random(0), []
    with tempfile.TemporaryDirectory() as parent:
        expected = evaluate(Path(parent, "whole"))
        n_tasks = len(committed(Path(parent, "whole")))
    while len(outcomes) < n_kills:
        with tempfile.TemporaryDirectory() as parent:
            folder = Path(parent, "run")
            if kill(folder, chance.randint(0, n_tasks), chance.uniform(0, 0.02)):
                kept = committed(folder)
                same = same_tables(evaluate(folder), expected)
                outcomes.append((same, kept <= committed(folder)))
    header("kills", "resumed to the same tables", "redid no committed task")
    row(n_kills, *map(sum, zip(*outcomes, strict=True)))
    if not all(map(all, outcomes)):
        raise SystemExit("A killed run did not resume as it should.")
