"""Every cell of the study, in Markdown."""

from statistics import geometric_mean

import numpy as np
import pandas as pd

from validation.tables import markdown, share

LEAST_COVERAGE, MOST_REJECTIONS = 0.93, 0.07
# These describe one fitted model at one centre. All others describe the mean over data sets.
_OWN_TRUTH = ("one centre", "new centre")
_TITLES = {
    "figure": "Figures",
    "subgroup": "Subgroups",
    "difference": "Differences",
    "one centre": "One centre",
    "average centre": "The average centre",
    "new centre": "The range for a new centre",
}
_HEADINGS = ["covers", "unwarned", "covers then"]


def cells_of(setting, found):
    table = pd.DataFrame([cell for cells in found for cell in cells])
    table = table.assign(setting=f"{setting.name}, n={setting.n}")
    table = table.reindex(columns=table.columns.union(["t_low", "t_high", "p_value"]))
    mean = table.groupby(["kind", "figure"])["truth"].transform("mean")
    truth = table["truth"].where(table["kind"].isin(_OWN_TRUTH), mean)
    for prefix in ("", "t_"):
        low, high = table[f"{prefix}low"], table[f"{prefix}high"]
        table[f"{prefix}covers"] = ((low <= truth) & (truth <= high)).where(low.notna())
        table[f"{prefix}width"] = high - low
    return table


def print_tables(table):
    short, ratios = [], []
    for kind, title in _TITLES.items():
        rows, cells = [], table[table["kind"] == kind]
        repeats = sorted(set(cells["repeats"]))
        for key, own in cells.groupby(["setting", "figure"], sort=False):
            rows.append([*key])
            for count in repeats:
                rows[-1] += _coverage(
                    own[own["repeats"] == count], f"{kind}, {key}, {count}", short
                )
            if kind == "figure":
                rows[-1] += _against_corrected_t(own, ratios)
        headings = [
            f"{count}: {one}" if len(repeats) > 1 else one for count in repeats for one in _HEADINGS
        ]
        headings += ["width over t's", "1: t covers", "5: t covers"] * (kind == "figure")
        print(markdown(title, ["setting", "figure", *headings], rows))
    rows, nulls = [], table[table["is_null"]].dropna(subset="p_value")
    for key, own in nulls.groupby(["setting", "figure"], sort=False):
        flags = [own["p_value"][own["repeats"] == count] <= 0.05 for count in (1, 5)]
        rows.append([*key, *map(share, flags)])
        short += [
            f"rejections, {key}: {share(one)}" for one in flags if one.mean() > MOST_REJECTIONS
        ]
    print(markdown("Rejections without a difference", ["setting", "figure", "1", "5"], rows))
    print(
        f"Width over corrected t's, geometric mean of {len(ratios)}: {geometric_mean(ratios):.3f}"
    )
    print("Short of the target:", *short or ["none"], sep="\n- ")


def _coverage(cells, name, short):
    given = cells.dropna(subset="low")
    quiet = given["covers"][~given["warned"]].astype(bool)
    if len(quiet) and quiet.mean() < LEAST_COVERAGE:
        error = np.sqrt(LEAST_COVERAGE * (1 - LEAST_COVERAGE) / len(quiet))
        beyond = ", beyond Monte Carlo error" * bool(quiet.mean() < LEAST_COVERAGE - 2 * error)
        short.append(f"{name}: {share(quiet)}{beyond}")
    unwarned = f"{100 * len(quiet) / len(cells):.0f}" if len(cells) else ""
    return [share(given["covers"].astype(bool)), unwarned, share(quiet)]


def _against_corrected_t(cells, ratios):
    both = cells.dropna(subset=["width", "t_width"])
    if both.empty:
        return ["", "", ""]
    once = both[both["repeats"] == 1]
    ratios.append(once["width"].mean() / once["t_width"].mean())
    covers = (both["t_covers"][both["repeats"] == count].astype(bool) for count in (1, 5))
    return [f"{ratios[-1]:.2f}", *map(share, covers)]
