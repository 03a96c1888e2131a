"""Linear presets. Their penalties assume standardised columns."""

from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import ElasticNet, Lasso, Ridge, RidgeClassifier

from nestfold.arrays import Estimator
from nestfold.errors import NestfoldError, Option
from nestfold.estimators.elastic_net_linear import ElasticNetLinear
from nestfold.estimators.elastic_net_logistic import ElasticNetLogistic
from nestfold.presets.pls_classifier import PLSClassifier
from nestfold.presets.recipe import Recipe, Shape, ladder, rescaled, up_to

_SWEEPS = 100_000  # coordinate descent needs this many on spectra, whose columns are nearly alike


def ridge(shape: Shape) -> Recipe:
    most = 100 * max(shape.rows, shape.width)
    if shape.forced and shape.classifies:
        raise NestfoldError(
            ("For classes, the preset 'ridge' cannot spare the columns of ", Option("keep"), "."),
            "Use 'logistic', which has the same penalty.",
        )
    if shape.forced:  # its loss is a mean, where that of Ridge is a sum
        alphas = ladder(0.01 / shape.rows, most / shape.rows)
        return Recipe(_factored(shape, l1_ratio=0.0), {"alpha": ("high", alphas)})
    model, alphas = RidgeClassifier() if shape.classifies else Ridge(), ladder(0.01, most)
    return Recipe(model, {"alpha": ("high", rescaled(alphas, shape.weight))})


def logistic(shape: Shape) -> Recipe:
    # AUC cannot tell when a stronger penalty has flattened every probability, so none is offered.
    alphas = ladder(1e-3 if shape.wide else 1e-4, 0.3 * max(1, shape.width / shape.rows))
    return Recipe(_factored(shape, l1_ratio=0.0), {"alpha": ("high", alphas)})


def lasso(shape: Shape) -> Recipe:
    # No coefficient survives a penalty above the largest correlation, or half that with classes.
    alphas = ladder(_weakest(shape), 0.3 if shape.classifies else 0.7, (1, 2, 3, 5, 7))
    if shape.classifies:
        return Recipe(_factored(shape, l1_ratio=1.0), {"alpha": ("high", alphas)})
    model = _factored(shape, l1_ratio=1.0) if shape.forced else Lasso(max_iter=_SWEEPS)
    return Recipe(model, {"alpha": ("high", alphas)}).with_scaled_target()


def elastic_net(shape: Shape) -> Recipe:
    model = _factored(shape) if shape.classifies or shape.forced else ElasticNet(max_iter=_SWEEPS)
    alphas = ladder(_weakest(shape), 1 if shape.classifies else 2, (1, 2, 5))
    recipe = Recipe(model, {"alpha": ("high", alphas), "l1_ratio": ("high", [0.2, 0.5, 0.9])})
    return recipe if shape.classifies else recipe.with_scaled_target()


def _factored(shape: Shape, **settings: float) -> Estimator:
    kind = ElasticNetLogistic if shape.classifies else ElasticNetLinear
    return kind(penalty_factor=shape.penalty_factor, **settings)  # type: ignore[arg-type]


def _weakest(shape: Shape) -> float:
    return 0.005 if shape.wide else 0.0005


def pls(shape: Shape) -> Recipe:
    most = min(shape.columns, shape.rows // 2)
    if shape.classifies:
        return Recipe(PLSClassifier(), {"n_components": ("low", up_to(most, (1, 2, 3, 5, 8, 12)))})
    return Recipe(PLSRegression(scale=False), {"n_components": ("low", up_to(most, range(1, 21)))})
