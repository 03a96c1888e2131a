"""How much the procedure's choices vary from one training set to the next."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nestfold.analyses.base import Findings
from nestfold.analyses.importance.fits import IMPORTANCE
from nestfold.analyses.reading import SPLIT, check_result
from nestfold.analyses.stability.description import Stability
from nestfold.arrays import Array
from nestfold.data import Dataset
from nestfold.design import Design, told_apart
from nestfold.engine import Refitted
from nestfold.engine.features import signs
from nestfold.results import Record, Schema, split_columns

_COUNTS = ["selected", "positive", "negative"]
REFITS = Schema("refits", "repeat fold n_selected untraced")
FEATURES = Schema("features", "family feature selected positive negative")


def stability(result: Record) -> Stability:
    """Describe how often each family, setting and feature was chosen.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Lasso
    >>> from nestfold import Procedure, evaluate, grid
    >>> procedure = Procedure(grid(Lasso(), {"alpha": [0.5, 1]}), metric="r2")
    >>> result = evaluate(procedure, *load_diabetes(return_X_y=True, as_frame=True))
    >>> int(stability(result).features.set_index("feature").loc["bmi", "positive"])
    5
    """
    check_result(result, "stability needs a result, not")
    margins, refits = _margins(result), result.table(REFITS.name)
    refits.insert(2, "family", margins["family"])
    traced = refits.loc[refits["untraced"] == "", "family"]
    counts, width = result.table(FEATURES.name), result.info.n_features
    overall = counts.groupby("feature", sort=False)[_COUNTS].sum().reset_index()
    families = _families(result, margins)
    families["nogueira"] = [
        nogueira(counts["selected"][counts["family"] == name].to_numpy(), n_sets, width)
        for name, n_sets in traced.value_counts().reindex(families["family"], fill_value=0).items()
    ]
    return Stability(
        families,
        _most_wins_first(_wins(margins, "selected", "margin").rename_axis("candidate")),
        _settings(result),
        margins,
        _with_shares(overall, len(traced)),
        _with_shares(counts, counts["family"].map(traced.value_counts()).astype(float)),
        refits,
        nogueira(overall["selected"].to_numpy(), len(traced), width),
        result.table(IMPORTANCE.name) if IMPORTANCE.name in result.table_names else None,
        result.info,
    )


def nogueira(counts: Array, n_sets: int, n_features: int) -> float:
    """Nogueira's index, from how many of the sets hold each feature. Zeros may be left out."""
    if n_sets < 2 or counts.sum() in (0, n_sets * n_features):
        return np.nan
    shares = counts / n_sets
    mean = shares.sum() / n_features
    variance = n_sets / (n_sets - 1) * (shares * (1 - shares)).sum() / n_features
    return float(1 - variance / (mean * (1 - mean)))


def _with_shares(counts: pd.DataFrame, refits: int | pd.Series) -> pd.DataFrame:
    counts.insert(counts.columns.get_loc("selected") + 1, "share", counts["selected"] / refits)
    return counts.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def _margins(result: Record) -> pd.DataFrame:
    """Each winner's lead in inner score over the best other candidate, and other family."""
    table = result.folds[[*SPLIT, "selected", "family"]]
    inner = result.inner_scores
    inner["merit"] = inner["score"] * (1 if result.info.metric.direction == "higher" else -1)
    inner["own_family"] = inner["candidate"].map(result.candidates["family"])
    won = inner.loc[inner["selected"], [*SPLIT, "merit", "own_family"]]
    rivals = inner[inner["eligible"] & ~inner["selected"]].merge(
        won, on=SPLIT, suffixes=("", "_of_winner")
    )
    rivals["lead"] = rivals["merit_of_winner"] - rivals["merit"]
    rivals = rivals.sort_values("lead", kind="stable")
    strangers = rivals[rivals["own_family"] != rivals["own_family_of_winner"]]
    for among, names in (
        (rivals, {"candidate": "runner_up", "lead": "margin"}),
        (strangers, {"own_family": "runner_up_family", "lead": "family_margin"}),
    ):
        nearest = among.drop_duplicates(SPLIT)[[*SPLIT, *names]].rename(columns=names)
        table = table.merge(nearest, on=SPLIT, how="left")
    return table


def _families(result: Record, margins: pd.DataFrame) -> pd.DataFrame:
    names = pd.Index([family["name"] for family in result.info.families], name="family")
    table = _wins(margins, "family", "family_margin").reindex(names)
    return _most_wins_first(table.fillna({"wins": 0, "share": 0.0}).astype({"wins": int}))


def _settings(result: Record) -> pd.DataFrame:
    """Wins by the value of each parameter. A sampled value is listed only if it won."""
    grids = {family["name"] for family in result.info.families if family["search"] == "grid"}
    candidates, tried = result.candidates, defaultdict(list)
    for family, params, count in candidates[["family", "params", "wins"]].to_numpy():
        for name, value in params.items() if count or family in grids else ():
            tried[family, name].append((value, count))
    wins = Counter[tuple[str, str, str]]()
    for key, own in tried.items():
        for text, (_, count) in zip(told_apart([value for value, _ in own]), own, strict=True):
            wins[*key, text] += count
    table = pd.DataFrame(
        [(*key, count) for key, count in wins.items()],
        columns=["family", "parameter", "value", "wins"],
    ).astype({"wins": int})
    of_family = table["family"].map(candidates.groupby("family")["wins"].sum()).astype(float)
    return table.assign(share_of_family=table["wins"] / of_family.replace(0, np.nan))


def _wins(margins: pd.DataFrame, by: str, margin: str) -> pd.DataFrame:
    leads = margins.groupby(by, sort=False)[margin]
    wins = leads.size()
    return pd.DataFrame({"wins": wins, "share": wins / len(margins), "margin": leads.median()})


def _most_wins_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("wins", ascending=False, kind="stable").reset_index()


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    return {REFITS: refits_table(refitted), FEATURES: features_table(design.data, refitted)}, []


def refits_table(refitted: Sequence[Refitted]) -> pd.DataFrame:
    """A row per outer split: how many features its model uses, or why that is unknown."""
    traces = [one.refit.arrays for one in refitted]
    counts = [float(np.count_nonzero(one["roles"])) if "roles" in one else np.nan for one in traces]
    splits = split_columns([one.split for one in refitted], 1)
    return REFITS.of(*splits.values(), counts, [str(one.get("untraced", "")) for one in traces])


def features_table(data: Dataset, refitted: Sequence[Refitted]) -> pd.DataFrame:
    """Counts of refits, with a row per family and feature that it ever selected."""
    by_family: dict[str, list[Array]] = {}
    for one in refitted:
        if "roles" in one.refit.arrays:
            family = one.choice.candidate.family_name
            by_family.setdefault(family, []).append(one.refit.arrays["roles"])
    counts = np.zeros((3, len(by_family), data.n_features), np.int32)
    for place, own in enumerate(by_family.values()):
        roles = np.stack(own)
        directions = signs(roles)
        counts[:, place] = [
            kind.sum(axis=0) for kind in (roles > 0, directions > 0, directions < 0)
        ]
    columns, families = np.nonzero(counts[0].T)  # in the order of X, which ties then keep
    names = data.once(FEATURES, lambda: pd.Index(data.feature_names)).take(columns)
    values = pd.Index(list(by_family)).take(families), names, *counts[:, families, columns]
    return FEATURES.of(*values)
