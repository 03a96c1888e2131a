"""`nestfold validate`: the final model on a new table that holds outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib

from nestfold.analyses.external.validating import Asked, validate_model
from nestfold.analyses.external.validation import Validation
from nestfold.analyses.subgroups.levels import Levels, checked_levels
from nestfold.analyses.thresholds.figures import THRESHOLDS
from nestfold.api.validation import run_comparators
from nestfold.arrays import Matrix
from nestfold.cli.console import facts_of, show, show_json, tell
from nestfold.cli.flags import parted
from nestfold.cli.new_table import Applying
from nestfold.cli.study.fields import metric_name
from nestfold.cli.study.keys import risks
from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError, listing, spell
from nestfold.paths import expanded
from nestfold.store.manifest import MANIFEST


def checked_page(page: Path | None) -> Path | None:
    if page is None:
        return None
    if (page := expanded(page)).suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise NestfoldError(f"--out {page} is not the name of a page.", "End it in .html.")
    in_a_run = page.name.lower() == "report.html" and (page.parent / MANIFEST).exists()
    if in_a_run or (page.with_suffix("") / MANIFEST).exists():
        raise NestfoldError(
            f"--out {page} would replace a run's own report or tables.",
            "Choose another name, such as external.html.",
        )
    return page


def validate_table(
    new: Applying,
    page: Path | None,
    also: Sequence[str],
    thresholds: Sequence[str],
    horizon: float | None,
    *,
    as_json: bool,
) -> None:
    own = new.result.info.extras.get(THRESHOLDS.name, {}).get("thresholds", ())
    cuts = risks(list(thresholds)) if thresholds else own
    rows, metrics = new.new_rows(), [*map(metric_name, parted(also))]
    params = dict(rows.params)

    def predictors(_: str, model: FinalModel) -> Matrix:
        params.update(new.params_of(model))  # a comparator may correct where the model does not
        return new.predictors_of(model)

    rivals = run_comparators(new.result, predictors)
    asked = Asked(metrics, [*_levels(new)], cuts, horizon, *rivals)
    found = validate_model(new.development, new.ready, replace(rows, params=params), asked)
    if as_json:
        tables = {
            name: found.table(name) for name in found.table_names if "row" not in found.table(name)
        }
        show_json(tables | validation_facts(found) | {"summary": str(found)})
    else:
        tell("")
        show(found)
    if page is None:
        tell("\nAdd --out PAGE.html for the page, its figures and its tables.")
        return
    from nestfold.report.export import write_with_files  # matplotlib is slow to load

    folder, cores = page.with_suffix(""), joblib.effective_n_jobs(-1)
    others = write_with_files(found, page, folder, cores, "repeat the command.")
    tell(f"\nReport: {page}, with its figures and tables in {folder}")
    if others:
        names = listing([f"{one.parent.name}/{one.name}" for one in others])
        tell(f"That folder also holds {names}, which this validation did not write.")


def _levels(new: Applying) -> Iterator[Levels]:
    for name, labels in new.table.subgroups.items():
        try:
            yield from checked_levels({name: labels}, new.table.X, labels)
        except NestfoldError as error:
            if not new.optional_by:
                raise
            tell(f"The run's subgroups by {name!r} are left out. {spell(error.cause)}")


def validation_facts(found: Validation, n_metrics: int | None = None) -> dict[str, Any]:
    metrics = found.metrics[:n_metrics]
    first = metrics.iloc[0][["estimate", "metric", "baseline", "low", "high"]].to_dict()
    names = "n_rows", "shared_rows", "rows_in_shared_groups", "estimate_without_shared"
    return {**first, **facts_of(found, *names), "metrics": metrics}
