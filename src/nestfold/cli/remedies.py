"""The library's messages name Python arguments. The command's users know flags and keys."""

import re

_FLAGS = {
    **{
        name: name.replace("_", "-")
        for name in (
            *("outer", "inner", "repeats", "seed", "metric", "positive", "aggregate", "rule"),
            *("shortcuts", "embargo", "window", "time_limit", "direction", "per_group", "rope"),
        )
    },
    "n_jobs": "jobs",
    "n_permutations": "permutations",
}
_PHRASES = {
    "The target y": "The target",
    "Check that y is": "Check that --target is",
    "is not a class of y": "is not a class of the target",
    "y holds events and times": "The target holds events and times",
    "y has no events and times": "the target has no events",
    "Build y with sksurv.util.Surv.from_arrays(event, time)": "Name their column with --event",
    "X has too few rows": "The table has too few rows",
    "Pass more rows": "More rows are needed",
    "Pass groups": "Give --group",
    "pass time without groups": "give --time without --group",
    "takes no sample_weight": "takes no weights",
    "that takes sample_weight, or pass no weights": "that takes weights, or leave out --weight",
    "sample_weight is": "The weight is",
    ', "loo", or a scikit-learn splitter': ', or "loo"',
    ", or a splitter that repeats by itself": "",
    " or nestfold.ForwardFolds": "",
    "nestfold.random_search": 'search = "random"',
    "nestfold.grid": "a family's tune table",
    "with load()": "with nestfold report",
    "Repeat the call": "Repeat the command",
    "Repeat the same call": "Repeat the same command",
    'Name the metric, or give direction="higher" or "lower"': (
        "Give --metric, --direction higher or --direction lower"
    ),
    "Leave out direction": "Leave out --direction",
    "the same outer, repeats and seed": "the same --outer, --repeats and --seed",
    "they differ in y": "they differ in the target",
    "in a classifier's grid": "in a family of a study file",
    'Give its grid simpler={parameter: "low" or "high"}': (
        'Give it simpler = { PARAMETER = "low" }, or "high",'
    ),
}
_QUOTED = r"""'[^'\n]*'|"[^"\n]*\""""
_VALUE = rf"{_QUOTED}|-?\d+(?:\.\d+)?|True|False"
_PATTERN = re.compile(
    "|".join(map(re.escape, _PHRASES))
    + rf"|(?<![\w/\\.-])(?P<name>{'|'.join(_FLAGS)})=(?P<value>{_VALUE})"
    + rf"|(?<!\w)(?:{_QUOTED})"  # users' own text is quoted, and stays as it is
)


def reworded(message: str, *, study_file: bool = False) -> str:
    """Reword `outer=4` as `--outer 4`, or for a study file as `outer = 4`."""

    def one(match: re.Match[str]) -> str:
        name, value = match["name"], match["value"]
        if name is None:
            return _PHRASES.get(match[0], match[0])
        flag = _FLAGS[name]
        if study_file and flag != "jobs":
            return f"{flag.replace('-', '_')} = {value.lower() if value.isalpha() else value}"
        if name == "per_group":
            return "--per-group"
        bare = value.strip("'\"")
        return f"--{flag} {bare if re.fullmatch(r'[-.a-zA-Z0-9_]+', bare) else value}"

    return _PATTERN.sub(one, message)
