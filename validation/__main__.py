"""Runs whatever part of the study is not in the cache yet, and prints its tables."""

import argparse
from pathlib import Path

from joblib import Parallel, delayed

from validation import cache, sharing, tables
from validation.published import DESIGNS, simulate_design
from validation.settings import SETTINGS
from validation.simulate import simulate


def main():
    parser = argparse.ArgumentParser(prog="python -m validation", description=__doc__)
    parser.add_argument(
        "--data-sets", type=int, help="for every setting and design, in place of its own"
    )
    parser.add_argument("--jobs", type=int, default=-1, help="worker processes")
    parser.add_argument(
        "--cache", type=Path, default=Path(".validation_cache"), help="delete it to fit afresh"
    )
    options = parser.parse_args()
    if options.data_sets is not None and options.data_sets < 1:
        parser.error("--data-sets must be 1 or more")
    fit_missing(options.cache, options.data_sets, options.jobs)
    print_tables(options.cache, options.data_sets, options.jobs)
    sharing.print_tables(options.data_sets, options.jobs)


def fit_missing(folder, count, jobs):
    folder.mkdir(parents=True, exist_ok=True)
    wanted = [(simulate, setting, count or setting.count) for setting in SETTINGS]
    wanted += [(simulate_design, design, count or design.count) for design in DESIGNS]
    missing = [
        (path, numbers, compute, subject)
        for compute, subject, own_count in wanted
        for path, numbers in cache.batches(folder, subject.name, own_count)
        if not path.exists()
    ]
    missing.sort(key=lambda batch: batch[1].start)  # an interrupted study has some of everything
    Parallel(jobs, verbose=10, batch_size=1)(delayed(cache.fill)(*batch) for batch in missing)


def _score(folder, setting, count):
    found, seconds = cache.read(folder, setting.name, count or setting.count)
    return *tables.setting_rows(setting, found), seconds


def print_tables(folder, count, jobs):
    scored = Parallel(jobs)(delayed(_score)(folder, setting, count) for setting in SETTINGS)
    rows, short, seconds = zip(*scored, strict=True)
    for title, headings in tables.HEADINGS.items():
        own = [one[title] for one in rows if title in one]
        print(tables.markdown(title, ["setting", *headings], own))
    stored = {one: cache.read(folder, one.name, count or one.count) for one in DESIGNS}
    own = [tables.design_row(design, found) for design, (found, _) in stored.items()]
    headings = ["design", "data sets", "selection leaked", "flat", "nested"]
    print(tables.markdown("Published designs", headings, own))
    cells = [cell for cells in short for cell in cells]
    print(f"Below {tables.LEAST_COVERAGE:.0%} when unwarned:", *cells or ["none"], sep="\n- ")
    total = sum(seconds) + sum(seconds for _, seconds in stored.values())
    print(f"\nThe fits took {total / 60:.0f} minutes of processor time.")


if __name__ == "__main__":
    main()
