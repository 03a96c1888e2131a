"""Runs whatever part of the study is not in the cache yet, and prints its tables."""

import argparse
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from validation import cache, confounds, final_model, sharing, tables
from validation.coverage import settings as coverage
from validation.coverage import tables as coverage_tables
from validation.coverage.simulate import CENTRES
from validation.coverage.simulate import simulate as simulate_intervals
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
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}, in place of all")
    options = parser.parse_args()
    if not set(options.parts) <= PARTS.keys():
        parser.error(f"the parts are {', '.join(PARTS)}")
    if options.data_sets is not None and options.data_sets < 1:
        parser.error("--data-sets must be 1 or more")
    for name in options.parts or PARTS:
        PARTS[name](options.cache, options.data_sets, options.jobs)


def estimates(folder, count, jobs):
    wanted = [(simulate, one) for one in SETTINGS] + [(simulate_design, one) for one in DESIGNS]
    fit_missing(wanted, folder, count, jobs)
    print_tables(folder, count, jobs)


def jackknife(folder, count, jobs):
    """Its cache holds the intervals themselves, so delete it after any change to them."""
    settings, folder = (*coverage.SETTINGS, *CENTRES), folder / "jackknife"
    fit_missing([(simulate_intervals, one) for one in settings], folder, count, jobs)
    stored = {one: cache.read(folder, one.name, count or one.count) for one in settings}
    cells = [coverage_tables.cells_of(one, found) for one, (found, _) in stored.items()]
    coverage_tables.print_tables(pd.concat(cells, ignore_index=True))
    print(f"\nThat took {sum(s for _, s in stored.values()) / 60:.0f} minutes of processor time.")


def fit_missing(wanted, folder, count, jobs):
    folder.mkdir(parents=True, exist_ok=True)
    missing = [
        (path, numbers, compute, subject)
        for compute, subject in wanted
        for path, numbers in cache.batches(folder, subject.name, count or subject.count)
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


PARTS = {
    "estimates": estimates,
    "sharing": lambda _, count, jobs: sharing.print_tables(count, jobs),
    "jackknife": jackknife,
    "final_model": lambda _, count, jobs: final_model.print_tables(count, jobs),
    "confounds": lambda _, count, jobs: confounds.print_tables(count, jobs),
}

if __name__ == "__main__":
    main()
