"""A pipeline's steps in a journal's words. A class that is not listed goes by its own name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

from nestfold.drawing.phrases import joined

Outline = Mapping[str, Any]  # from `design.spelling.outline`

_STEPS = {
    "a choice among several steps": "",
    "standardisation": "StandardScaler",
    "scaling by the median and quartiles": "RobustScaler",
    "scaling to a fixed range": "MinMaxScaler MaxAbsScaler",
    "scaling of each row to unit length": "Normalizer",
    "a power transformation": "PowerTransformer",
    "a quantile transformation": "QuantileTransformer",
    "single imputation": "SimpleImputer",
    "nearest-neighbour imputation": "KNNImputer",
    "single imputation by chained regressions": "IterativeImputer",
    "indicators of missing values": "MissingIndicator",
    "indicator coding of categories": "OneHotEncoder",
    "integer coding of categories": "OrdinalEncoder",
    "cross-fitted target coding of categories": "TargetEncoder",
    "column-wise transformations": "ColumnTransformer",
    "a univariate filter": """SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe
        ForcingFilter""",
    "regressing out the confounds": "RemoveConfounds",
    "ComBat batch correction": "ComBat",
    "spline terms and indicators": "ConfoundTerms",
    "standard normal variate correction": "StandardNormalVariate",
    "multiplicative scatter correction": "MultiplicativeScatterCorrection",
    "Savitzky-Golay filtering": "SavitzkyGolay",
    "a variance filter": "VarianceThreshold",
    "recursive feature elimination": "RFE RFECV",
    "model-based selection of predictors": "SelectFromModel",
    "stepwise selection of predictors": "SequentialFeatureSelector",
    "principal components": "PCA IncrementalPCA TruncatedSVD",
    "kernel principal components": "KernelPCA",
    "polynomial terms": "PolynomialFeatures",
    "spline terms": "SplineTransformer",
    "binning": "KBinsDiscretizer Binarizer",
    "a fixed transformation": "FunctionTransformer",
    "synthetic oversampling": "SMOTE SMOTENC ADASYN BorderlineSMOTE",
    "random oversampling": "RandomOverSampler",
    "random undersampling": "RandomUnderSampler",
    "linear regression": "LinearRegression",
    "ridge regression": "Ridge RidgeCV",
    "a ridge classifier": "RidgeClassifier RidgeClassifierCV",
    "lasso regression": "Lasso LassoCV LassoLars LassoLarsCV",
    "elastic-net regression": "ElasticNet ElasticNetCV",
    "logistic regression": "LogisticRegression LogisticRegressionCV ElasticNetLogistic",
    "partial least squares regression": "PLSRegression",
    "partial least squares discriminant analysis": "PLSClassifier",
    "linear discriminant analysis": "LinearDiscriminantAnalysis",
    "naive Bayes": "GaussianNB BernoulliNB MultinomialNB",
    "a support vector machine": "SVC SVR NuSVC NuSVR",
    "a linear support vector machine": "LinearSVC LinearSVR",
    "kernel ridge regression": "KernelRidge",
    "nearest neighbours": "KNeighborsClassifier KNeighborsRegressor",
    "a decision tree": "DecisionTreeClassifier DecisionTreeRegressor",
    "a random forest": "RandomForestClassifier RandomForestRegressor",
    "extremely randomised trees": "ExtraTreesClassifier ExtraTreesRegressor",
    "gradient-boosted trees": """GradientBoostingClassifier GradientBoostingRegressor
        HistGradientBoostingClassifier HistGradientBoostingRegressor LGBMClassifier LGBMRegressor
        XGBClassifier XGBRegressor GradientBoostingSurvivalAnalysis""",
    "a neural network": "MLPClassifier MLPRegressor",
    "Cox regression": "CoxPHSurvivalAnalysis",
    "elastic-net Cox regression": "CoxnetSurvivalAnalysis",
    "a random survival forest": "RandomSurvivalForest",
}
_SETTINGS = {
    "the strength of the penalty": "alpha",
    "the inverse strength of the penalty": "C",
    "the relative strength of the penalty": "alpha_min_ratio",
    "the mix of penalties": "l1_ratio",
    "the number of components": "n_components",
    "the number of predictors kept": "k percentile n_features_to_select",
    "the kernel's width": "gamma",
    "the number of neighbours": "n_neighbors",
    "the number of trees": "n_estimators max_iter",
    "the size of the trees": "max_depth min_samples_leaf max_leaf_nodes num_leaves",
    "the learning rate": "learning_rate",
    "the threshold": "threshold",
}


def _by_name(table: Mapping[str, str]) -> dict[str, str]:
    return {name: words for words, names in table.items() for name in names.split() or [""]}


_STEP_WORDS, _SETTING_WORDS = _by_name(_STEPS), _by_name(_SETTINGS)


def outlines(family: Mapping[str, Any]) -> list[Outline]:
    """Release 0.1.0 kept only the classes."""
    bare = [{"kind": kind, "settings": {}, "parts": []} for kind in family["steps"]]
    return list(family.get("outline", bare))


def step_words(step: Outline, tell_spared: bool = True) -> Iterator[str]:
    """A step that holds others goes by its parts."""
    kind, settings = str(step["kind"]), step["settings"]
    spared = _spares_itself(step)
    forced = " with some predictors unpenalised" * bool(spared and tell_spared)
    if choices := step.get("choices"):
        yield _choice_words(choices)
        return
    for part in step["parts"]:
        yield from (words + forced for words in step_words(part, tell_spared))
    if step["parts"]:
        return
    words = _STEP_WORDS.get(kind, kind)
    if kind == "SimpleImputer" and "strategy" in settings:
        value = {"most_frequent": "commonest value", "constant": "same constant"}
        words += f" by the {value.get(settings['strategy'], settings['strategy'])}"
    elif words == _STEP_WORDS["LogisticRegression"] or kind == "CoxPHSurvivalAnalysis":
        words = f"{_penalty(settings)} {words}".strip()
    elif kind in ("CoxnetSurvivalAnalysis", "ElasticNet") and isinstance(
        settings.get("l1_ratio"), float
    ):
        words += f" with a lasso share of {settings['l1_ratio']:g}"
    elif kind == "ElasticNetLinear":
        words = f"{_penalty(settings)} linear regression"
    elif kind == "SavitzkyGolay":
        words = _filter_words([settings])
    elif kind == "RemoveConfounds":
        words += " with cubic splines" * (settings.get("form") == "spline")
    elif kind == "OneHotEncoder" and settings.get("min_frequency"):
        words += ", with any rare ones merged"
    yield (
        words
        + forced
        + ", with indicators of what was missing" * bool(settings.get("add_indicator"))
    )


def _either(options: Iterable[object]) -> str:
    *first, last = dict.fromkeys(map(str, options))
    return f"{', '.join(first)} or {last}" if first else last


def _choice_words(choices: Sequence[Outline | None]) -> str:
    """None among them leaves the step out."""
    real = [one for one in choices if one]
    options = list(dict.fromkeys(" and ".join(step_words(one)) for one in real))
    if {one["kind"] for one in real} == {"SavitzkyGolay"}:
        options = [_filter_words([one["settings"] for one in real])]
    if len(real) < len(choices):
        options.append("neither" if len(options) == 2 else "no such step")
    return _either(options) + ", as the inner folds chose" * (len(options) > 1)


def _filter_words(each: Sequence[Mapping[str, Any]]) -> str:
    """Of Savitzky-Golay filters, by their settings."""
    words, tried = _STEP_WORDS["SavitzkyGolay"], {}
    for name in ("deriv", "polyorder", "window_length"):
        values = [settings.get(name) for settings in each]
        if not all(isinstance(value, int) for value in values):  # as when one is tuned
            return words
        tried[name] = sorted(cast("list[int]", values))
    orders = _either({0: "no", 1: "first", 2: "second"}.get(n, "higher") for n in tried["deriv"])
    return (
        f"{words} ({orders} derivative, polynomial of degree {_either(tried['polyorder'])}, "
        f"window of {_either(tried['window_length'])} points)"
    )


def _penalty(settings: Mapping[str, Any]) -> str:
    if not settings:
        return ""
    stated = settings.get("penalty", "deprecated")
    if stated is None or settings.get("C") == "inf" or settings.get("alpha") == 0:
        return "unpenalised"
    mix = {"l1": 1, "l2": 0}.get(stated, settings.get("l1_ratio") or 0)
    return {0: "ridge-penalised", 1: "lasso-penalised"}.get(mix, "elastic-net")


def model_words(family: Mapping[str, Any], tell_spared: bool = True) -> str:
    *before, last = step_words(outlines(family)[-1], tell_spared)
    return last + f" after {joined(before)}" * bool(before)


def spares(step: Outline) -> bool:
    """Whether it leaves some columns unpenalised."""
    return _spares_itself(step) or any(map(spares, step["parts"]))


def _spares_itself(step: Outline) -> bool:
    return bool(step["kind"] == "ForcingCox" or step["settings"].get("penalty_factor"))


def setting_name(parameter: str) -> str | None:
    return _SETTING_WORDS.get(parameter.rpartition("__")[2])


def setting_words(names: list[str]) -> list[str]:
    """Of tuned parameters. Those without words of their own are counted."""
    known = [setting_name(name) for name in names]
    others, words = known.count(None), list(dict.fromkeys(filter(None, known)))
    more = "other " * bool(words)
    return words + [f"{others} {more}settings" if others > 1 else f"one {more}setting"] * bool(
        others
    )
