"""The study's tables in Markdown. Every figure has its Monte Carlo standard error."""

import numpy as np
import pandas as pd

from validation.readings import readings

LEAST_COVERAGE = 0.90
_FEWEST = 10  # data sets that a share is given for

HEADINGS = {
    "Bias": ["data sets", "redrawn", "true", "flat", "nested"],
    "The default interval, one repeat": ["width", "covers", "unwarned", "covers when unwarned"],
    "The default interval, five repeats": [
        "width",
        "covers",
        "unwarned",
        "covers when unwarned",
        "sd/sqrt(splits) covers",
    ],
    "The other intervals": ["Wald", "Bates", "conservative z", "BBC-CV"],
    "False positives": [
        "compare, one repeat",
        "compare, five repeats",
        "the same, without a warning",
        "permutation test",
    ],
}
BIAS, SINGLE, REPEATED, OTHERS, TESTS = HEADINGS


def mean(values, form="+.3f"):
    values = pd.Series(values).dropna()
    return f"{values.mean():{form}} ± {values.sem():.3f}" if len(values) else ""


def share(flags):
    if len(flags) < _FEWEST:
        return f"{flags.sum()} of {len(flags)}" if len(flags) else ""
    rate = flags.mean()
    return f"{100 * rate:.1f} ± {100 * np.sqrt(rate * (1 - rate) / len(flags)):.1f}"


def setting_rows(setting, found):
    """One setting's row of each table, and the default intervals that covered too seldom."""
    keys = ["flat", "final_truth", "fold_truth", "refused"]
    facts = pd.DataFrame(found, columns=keys)
    facts["nested"] = [one["result"].estimate for one in found]
    table, truth = readings(found), facts["fold_truth"].mean()
    at_full_size = table["method"].isin(["bates", "conservative_z", "bbc"])
    target = np.where(at_full_size, facts["final_truth"].mean(), truth)
    table["covers"] = (table["low"] <= target) & (target <= table["high"])
    table["width"] = table["high"] - table["low"]
    given = table.dropna(subset=["low", "p_value"], how="all")

    def of(method):
        return given[given["method"] == method]

    def default(method):
        own = of(method)
        quiet = own["covers"][~own["warned"]]
        unwarned = f"{100 * len(quiet) / len(found):.0f}"
        return [mean(own["width"], ".3f"), share(own["covers"]), unwarned, share(quiet)]

    def other(method):
        own = of(method)
        return f"{share(own['covers'])} ({own['width'].mean():.3f})" if len(own) else ""

    repeated = of("compare with repeats")
    rows = {
        BIAS: [
            len(found),
            facts["refused"].sum(),
            mean(facts["fold_truth"], ".3f"),
            mean(facts["flat"] - facts["final_truth"]),
            mean(facts["nested"] - facts["fold_truth"]),
        ],
        SINGLE: default("one repeat"),
        REPEATED: [*default("repeats"), share(of("naive")["covers"])] * (setting.repeats > 1),
        OTHERS: [other(method) for method in ("wald", "bates", "conservative_z", "bbc")],
        TESTS: [
            share(of("compare")["p_value"] <= 0.05),
            share(repeated["p_value"] <= 0.05),
            share((repeated["p_value"] <= 0.05) & ~repeated["warned"]),
            share(of("permutation")["p_value"] <= 0.05),
        ],
    }
    quiet = {name: of(name).query("not warned")["covers"] for name in ("one repeat", "repeats")}
    short = [
        f"{setting.name}, {name}: {share(covers)}"
        for name, covers in quiet.items()
        if len(covers) >= _FEWEST and covers.mean() < LEAST_COVERAGE
    ]
    return {title: [setting.name, *row] for title, row in rows.items() if any(row)}, short


def design_row(design, found):
    table = pd.DataFrame(found)
    means = [mean(table[name], ".3f") for name in ("leaked", "flat", "nested")]
    return [design.name, len(table), *means]


def markdown(title, headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        [f"## {title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), ""]
    )
