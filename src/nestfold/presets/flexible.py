"""Presets that can follow curves and interactions."""

from sklearn import ensemble
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

from nestfold.presets.recipe import Recipe, Shape, rescaled, up_to


def svm(shape: Shape) -> Recipe:
    # Squared distances between standardised rows grow with the number of columns.
    gammas = rescaled((0.03, 0.3, 3), 1 / shape.width)
    costs = rescaled((0.1, 1, 10, 100), 1 / shape.weight)
    model = SVC() if shape.classifies else SVR()
    recipe = Recipe(model, {"gamma": ("low", gammas), "C": ("low", costs)})
    return recipe if shape.classifies else recipe.with_scaled_target()


def knn(shape: Shape) -> Recipe:
    model = KNeighborsClassifier() if shape.classifies else KNeighborsRegressor()
    counts = up_to(shape.rows // 2, (1, 3, 5, 9, 15, 25, 45, 75))
    return Recipe(model, {"n_neighbors": ("high", counts)})


def forest(shape: Shape) -> Recipe:
    if shape.classifies:
        model = ensemble.RandomForestClassifier()
    else:
        model = ensemble.RandomForestRegressor(max_features="sqrt" if shape.wide else 0.33)
    leaves = up_to(shape.rows // 5, (1, 5, 20))
    return Recipe(
        model, {"min_samples_leaf": ("high", leaves), "n_estimators": ("low", [100, 300])}
    )


def boosting(shape: Shape) -> Recipe:
    kind = ensemble.HistGradientBoostingRegressor
    if shape.classifies:
        kind = ensemble.HistGradientBoostingClassifier
    # Its own early stopping would hold out rows without regard to groups or time.
    model = kind(early_stopping=False, min_samples_leaf=min(20, max(1, shape.rows // 10)))
    return Recipe(
        model, {"max_depth": ("low", [1, 3]), "max_iter": ("low", [10, 25, 50, 100, 200])}
    )
