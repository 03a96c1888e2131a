"""How often each candidate, family and setting won the inner loop, and by how much."""

from collections import Counter

import numpy as np
import pandas as pd

from nestfold.analyses.reading import SPLIT
from nestfold.design.spelling import show
from nestfold.results.record import Record


def margins_table(result: Record) -> pd.DataFrame:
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


def families_table(result: Record, margins: pd.DataFrame) -> pd.DataFrame:
    names = pd.Index([family["name"] for family in result.info.families], name="family")
    table = _wins(margins, "family", "family_margin").reindex(names)
    return _most_wins_first(table.fillna({"wins": 0, "share": 0.0}).astype({"wins": int}))


def winners_table(margins: pd.DataFrame) -> pd.DataFrame:
    return _most_wins_first(_wins(margins, "selected", "margin").rename_axis("candidate"))


def settings_table(result: Record) -> pd.DataFrame:
    """Wins by the value of each parameter. A sampled value is listed only if it won."""
    grids = {family["name"] for family in result.info.families if family["search"] == "grid"}
    candidates, wins = result.candidates, Counter[tuple[str, str, str]]()
    for family, params, count in candidates[["family", "params", "wins"]].to_numpy():
        if count or family in grids:
            wins.update({(family, name, show(value)): count for name, value in params.items()})
    order = {key: place for place, key in enumerate(dict.fromkeys(key[:2] for key in wins))}
    table = pd.DataFrame(
        [(*key, wins[key]) for key in sorted(wins, key=lambda key: order[key[:2]])],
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
