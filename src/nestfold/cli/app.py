"""The commands and their help. Each loads its work only when it runs, so that help is quick."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import nestfold
from nestfold.cli.flags import Json, NewColumnFlags, NewColumns, ReadFlags, StudyFlags, Switch
from nestfold.cli.starter import init

app = App(
    name="nestfold",
    help="Leak-free nested cross-validation, from a table to a report.\n\n"
    "nestfold run cohort.xlsx --target relapse --group patient --out study/",
    help_format="plaintext",
    version=nestfold.__version__,
    default_parameter=Parameter(negative_iterable=(), negative_none=(), show_default=False),
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
_DATA = (
    "A table (CSV, TSV, Excel, Parquet, SPSS, Stata, SAS, ARFF, a GEO series matrix), "
    "or a study file that ends in .toml."
)
TableOrStudy = Annotated[Path, Parameter(name="DATA", help=_DATA)]


@app.command(sort_key=1)
def run(source: TableOrStudy, /, *, flags: StudyFlags | None = None) -> None:
    """Estimate how well a procedure predicts new data, and write the report."""
    from nestfold.cli.running import run_study

    run_study(source, flags or StudyFlags())


@app.command(sort_key=2)
def plan(source: TableOrStudy, /, *, flags: StudyFlags | None = None) -> None:
    """Check a design, and show its folds and fits without fitting anything."""
    from nestfold.cli.running import plan_study

    plan_study(source, flags or StudyFlags())


app.command(init, sort_key=3)


@app.command(sort_key=4)
def report(run: Path, /, *, out: Path | None = None, json: Json = False) -> None:
    """Print a finished run's summary, and write its report again.

    Parameters
    ----------
    run
        The run directory.
    out
        Write only the page, to this .html file.
    """
    from nestfold.cli.results import report_run

    report_run(run, out, as_json=json)


@app.command(sort_key=5)
def predict(
    run: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    overwrite: Switch = False,
    horizon: float | None = None,
    level: float | None = None,
    json: Json = False,
    columns: NewColumns = None,
    reading: ReadFlags = None,
) -> None:
    """Apply a run's final model to a new table, and score it if that holds outcomes.

    Parameters
    ----------
    run
        The run directory. Its model is a pickle, which can run any code: use one that you trust.
    data
        The new table. Columns are matched by name.
    out
        The CSV file for the predictions. By default they go to standard output.
    overwrite
        Replace that file if it exists.
    horizon
        For survival: give the probability of the event by this time. By default the run's.
    level
        Of the CV+ intervals for a numeric outcome, which need a run with --extras models. 0.95 by
        default.
    """
    from nestfold.cli.new_table import Applying
    from nestfold.cli.predicting import checked_out, predict_table

    out = checked_out(out, data, overwrite=overwrite)
    new = Applying.of(run, data, reading, columns or NewColumnFlags())
    predict_table(new, out, horizon, level, as_json=json)


@app.command(sort_key=6)
def validate(
    run: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    also: tuple[str, ...] = (),
    by: tuple[str, ...] = (),
    risk_thresholds: tuple[str, ...] = (),
    horizon: float | None = None,
    json: Json = False,
    columns: NewColumns = None,
    reading: ReadFlags = None,
) -> None:
    """Judge a run's final model on a new table that holds outcomes, and write a page.

    Parameters
    ----------
    run
        The run directory. Its model is a pickle, which can run any code: use one that you trust.
    data
        The new table. It is read as predict reads it.
    out
        The .html page. Its figures and tables go into a folder of the same name.
    also
        Further metrics, with commas between them.
    by
        Columns whose values are subgroups to report, such as sex,age:65. By default the run's.
    risk_thresholds
        Risks from which one would act, such as 0.1,0.2. By default the run's.
    horizon
        For survival: the time by which risks are judged. By default the run's.
    """
    from nestfold.cli.new_table import Applying
    from nestfold.cli.validating import checked_page, validate_table

    page = checked_page(out)
    new = Applying.of(run, data, reading, columns or NewColumnFlags(), by or None)
    validate_table(new, page, also, risk_thresholds, horizon, as_json=json)


@app.command(sort_key=7)
def gap(
    scores: Path,
    /,
    *,
    direction: Literal["higher", "lower"] | None = None,
    metric: str | None = None,
    json: Json = False,
    reading: ReadFlags = None,
) -> None:
    """Describe the gap between inner and outer scores, from a run or from any other tool.

    Parameters
    ----------
    scores
        A run directory, or a table with columns inner and outer, and optionally repeat and fold.
    direction
        Whether higher or lower scores are better.
    metric
        The metric's name. A known one gives the direction and the units.
    """
    from nestfold.cli.results import show_gap

    show_gap(scores, reading, metric, direction, as_json=json)


@app.command(sort_key=8)
def compare(
    *runs: Path,
    method: Literal["corrected_t", "jackknife"] | None = None,
    metric: str | None = None,
    rope: float | None = None,
    json: Json = False,
) -> None:
    """Compare two or more runs that share their data and outer folds.

    Parameters
    ----------
    runs
        The run directories.
    method
        By default the jackknife if every run chose it, and else the corrected t.
    metric
        Any that their predictions allow, in place of the one that they selected by.
    rope
        The largest difference, in the metric's units, that is of no practical importance.
    """
    from nestfold.cli.results import compare_runs

    compare_runs(runs, method, metric, rope, as_json=json)
