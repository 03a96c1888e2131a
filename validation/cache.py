"""Keeps what was fitted on disk, so that the study resumes, and is scored again without fits."""

import pickle
import re
import time
import zlib

import sklearn

BATCH = 25


def batches(folder, name, count):
    """The file and the data sets of each batch."""
    stem = re.sub(r"\W+", "-", name)
    for start in range(0, count, BATCH):
        yield folder / f"{stem}-{start}.pickle", range(start, start + BATCH)


def fill(path, numbers, compute, subject):
    started = time.process_time()
    # The inputs are known to be sound, and checking them costs more than fitting them.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        found = [compute(subject, number) for number in numbers]
    batch = {"found": found, "seconds": time.process_time() - started}
    partial = path.with_suffix(".partial")
    partial.write_bytes(zlib.compress(pickle.dumps(batch), 1))
    partial.replace(path)


def read(folder, name, count):
    """Each data set's output, and the processor seconds that they took together."""
    paths = [path for path, _ in batches(folder, name, count)]
    stored = [pickle.loads(zlib.decompress(path.read_bytes())) for path in paths]
    found = [one for batch in stored for one in batch["found"]]
    return found, sum(batch["seconds"] for batch in stored)
