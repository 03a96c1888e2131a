"""The new rows' predictors and outcome beside those of training."""

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from nestfold.analyses.checks.columns import Columns
from nestfold.analyses.description import words
from nestfold.analyses.description.characteristics import (
    ALL,
    CHARACTERISTICS,
    EVERYONE,
    characteristics,
    levels_in,
)
from nestfold.analyses.description.predictors import (
    NUMBER,
    PREDICTORS,
    as_label,
    is_a_table,
    predictors_table,
)
from nestfold.analyses.external.development import Development
from nestfold.analyses.reading import data_of_rows
from nestfold.data import Dataset
from nestfold.engine.final_model import FinalModel
from nestfold.results import Schema

_FACTS = ["n_rows", "n_missing", "count", "median", "q1", "q3", "mean", "sd"]
_SIDES = "development", "external"
CASE_MIX = Schema(
    "case_mix",
    "column level role standardised_difference n_outside "
    + " ".join(f"{side}_{fact}" for side in _SIDES for fact in _FACTS),
)
OUTCOME, PREDICTOR, UNUSED = "outcome", "predictor", "unused"
LARGE = 0.5  # standard deviations
_FEWEST_VALUES = 10  # from which a difference means anything
_MOST_SHOWN = 20  # of the predictors that have only a mean


def case_mix(development: Development, model: FinalModel, data: Dataset) -> pd.DataFrame:
    names = model.predictor_names(data.n_features)
    parts = [_of_outcome(development, data).assign(role=OUTCOME)]
    if is_a_table(data.X):
        named = replace(data)
        vars(named)["feature_names"] = names
        with suppress(TypeError, ValueError), warnings.catch_warnings(action="ignore"):
            own, equation = _of_predictors(development, named), model.equation()
            used = own["column"].isin([str(row[0]) for row in equation.rows] or names)
            outside = own["column"].map(_outside(development, named))
            parts.append(own.assign(role=np.where(used, PREDICTOR, UNUSED), n_outside=outside))
    table = pd.concat(parts, ignore_index=True).reindex(columns=CASE_MIX.columns.split())
    return table.assign(standardised_difference=_differences(table))


def _of_outcome(development: Development, data: Dataset) -> pd.DataFrame:
    def described(own: Dataset, levels: dict[str, list[str]] | None) -> pd.DataFrame:
        y, name = own.outcome.values, development.names.get("target", "outcome")
        columns = {name: y.astype(object) if own.outcome.classifies else y}
        if own.outcome.type == "survival":
            flags = pd.Categorical(
                np.where(y["event"], "an event", "censoring"), ["censoring", "an event"]
            )
            columns = {name: y["time"], f"{name} ended in": flags}
        frame = Dataset(pd.DataFrame(columns), own.outcome)
        return characteristics(frame, range(len(columns)), EVERYONE, levels)

    if development.rows is None:
        return _beside(None, described(data, None))
    outcome = data.outcome
    ours = described(data_of_rows(development.rows, outcome.type, outcome.classes, None), None)
    return _beside(ours, described(data, levels_in(ours)))


def _of_predictors(development: Development, data: Dataset) -> pd.DataFrame:
    places = {name: place for place, name in enumerate(data.feature_names)}
    facts = predictors_table(data, [*places.values()], whole=True)
    if (trained := development.tables.get(CHARACTERISTICS.name)) is None:
        few = [*places.values()] if len(places) <= 3 * _MOST_SHOWN else []
        full, before = _beside(None, characteristics(data, few, EVERYONE)), None
    else:
        ours = trained[(trained["by"] == ALL) & trained["column"].isin(places)]
        levels = levels_in(ours)
        theirs = characteristics(data, [places[name] for name in levels], EVERYONE, levels)
        full, before = _beside(ours, theirs), development.tables[PREDICTORS.name]
        before = _as_moments(before, len(development.tables["rows"]), facts["column"])
    rest = facts["column"][~facts["column"].isin(full["column"])]
    return pd.concat([full, _beside(before, _as_moments(facts, data.n_rows, rest))])


def _outside(development: Development, data: Dataset) -> pd.Series:
    """For each number, how many new values lie beyond its range in training."""
    if (trained := development.tables.get(PREDICTORS.name)) is None:
        return pd.Series(dtype=float)
    columns = Columns.of(data)
    names = pd.Index(data.feature_names)[columns.numeric]
    ends = trained.set_index("column").reindex(names)
    values = columns.numbers(columns.numeric)
    beyond = (values < ends["lowest"].to_numpy()) | (values > ends["highest"].to_numpy())
    return pd.Series(beyond.sum(axis=0), names)


def unseen_labels(
    development: Development, model: FinalModel, data: Dataset
) -> dict[str, list[str]]:
    """By predictor, the label of each new row that has one which training lacked."""
    trained = development.tables.get(PREDICTORS.name)
    if trained is None or "labels" not in trained or not is_a_table(data.X):
        return {}
    known = dict(zip(trained["column"], trained["labels"], strict=True))
    columns, names, found = Columns.of(data), model.predictor_names(data.n_features), {}
    for place in columns.text:
        labels = known.get(names[place])
        # Free text is new in most rows.
        if isinstance(labels, list) and 2 * len(labels) <= len(development.tables["rows"]):
            own = columns.cells(place).dropna().map(as_label)
            found[names[place]] = own[~own.isin(labels)].tolist()
    return {name: own for name, own in found.items() if own}


def _as_moments(table: pd.DataFrame, n_rows: int, names: pd.Series) -> pd.DataFrame:
    own = table[table["column"].isin(names) & (table["kind"] == NUMBER)]
    return own.assign(level=None, n_rows=n_rows).reindex(columns=CHARACTERISTICS.columns.split())


def _beside(ours: pd.DataFrame | None, theirs: pd.DataFrame) -> pd.DataFrame:
    """A level that training lacked had none of its rows."""
    keys = ["column", "level"]
    sides = [
        own[[*keys, *_FACTS]]
        .astype(dict.fromkeys(keys, object))
        .set_index(keys)
        .add_prefix(f"{side}_")
        .reset_index()
        for side, own in zip(_SIDES, (theirs[:0] if ours is None else ours, theirs), strict=True)
    ]
    table = sides[0].merge(sides[1], "right", keys)
    sizes = ["development_n_rows", "development_n_missing"]
    table[sizes] = table.groupby("column")[sizes].transform("first")
    unseen = table["development_n_rows"].notna() & table["level"].notna()
    table["development_count"] = table["development_count"].mask(
        unseen & table["development_count"].isna(), 0
    )
    return table


def _differences(table: pd.DataFrame) -> pd.Series:
    """External less development, over the root of their mean variance."""
    means, variances = [], []
    for side in _SIDES:
        own = (
            table.filter(like=f"{side}_")
            .astype(float)
            .rename(columns=lambda c: c.partition("_")[2])
        )
        share = own["count"] / (own["n_rows"] - own["n_missing"])
        means.append(own["mean"].fillna(share))
        variances.append((own["sd"] ** 2).fillna(share * (1 - share)))
    change = means[1] - means[0]
    return (change / np.sqrt(sum(variances) / 2)).mask(change == 0, 0)


def largest(table: pd.DataFrame) -> pd.Series:
    """Each predictor's greatest standardised difference, in falling order."""
    known = table["external_n_rows"] - table["external_n_missing"]
    own = table[(table["role"] == PREDICTOR) & (known >= _FEWEST_VALUES)]
    sizes = own["standardised_difference"].abs().groupby(own["column"], sort=False).max()
    return sizes.dropna().sort_values(ascending=False, kind="stable")


def missing_counts(table: pd.DataFrame) -> pd.DataFrame:
    own = table[table["role"] != OUTCOME].drop_duplicates("column")
    return pd.DataFrame({"column": own["column"], "n_missing": own["external_n_missing"]})


def mostly_missing(table: pd.DataFrame) -> pd.Series:
    """The share of the new rows, for each predictor that over half of them lack."""
    own = table[table["role"] == PREDICTOR].drop_duplicates("column").set_index("column")
    shares = own["external_n_missing"] / own["external_n_rows"]
    return shares[shares > 0.5].sort_values(ascending=False, kind="stable")


def beyond_training(table: pd.DataFrame) -> pd.Series:
    own = table[table["role"] == PREDICTOR].drop_duplicates("column").set_index("column")
    return own["n_outside"][own["n_outside"] > 0].sort_values(ascending=False, kind="stable")


def shown(table: pd.DataFrame) -> pd.DataFrame:
    """Of many predictors, those that differ most, each as its mean."""
    sides = [side for side in _SIDES if table[f"{side}_n_rows"].notna().any()]
    headings = [f"{side.capitalize()} (n = {table[f'{side}_n_rows'].max():,.0f})" for side in sides]
    brief = table["external_median"].isna() & table["external_mean"].notna()
    long = pd.concat(
        table.filter(regex=f"^(column|level|{side}_.*)$").rename(
            columns=lambda c, s=side: c.removeprefix(f"{s}_")
        )
        for side in sides
    ).sort_index(kind="stable")
    cells = words.as_cells(long[~brief.reindex(long.index)], headings)
    first = table[brief].sort_values("standardised_difference", key=abs, ascending=False)
    for _, row in first.head(_MOST_SHOWN).iterrows():
        moments = ((row[f"{side}_mean"], row[f"{side}_sd"]) for side in sides)
        texts = [f"{words.amount(mean, sd)} (SD {words.amount(sd)})" for mean, sd in moments]
        cells.loc[(row["column"], ""), :] = [row["column"], *texts]
    keyed = table.set_index(["column", table["level"].fillna("")])
    if len(sides) > 1:
        differences = keyed["standardised_difference"].reindex(cells.index)
        cells["Standardised difference"] = differences.map("{:+z.2f}".format, "ignore").fillna("")
    by_column = table.drop_duplicates("column").set_index("column")
    if by_column.filter(like="n_missing").any(axis=None):
        for side in sides:
            sizes = zip(by_column[f"{side}_n_missing"], by_column[f"{side}_n_rows"], strict=True)
            texts = ["" if pd.isna(n) else words.share(n, total * bool(n)) for n, total in sizes]
            cells[f"Missing, {side}"] = words.on_first_lines(
                cells, pd.Series(texts, by_column.index)
            )
    return cells.rename(columns={"Predictor": "Column"})
