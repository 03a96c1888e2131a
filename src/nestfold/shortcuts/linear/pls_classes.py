"""PLS for classes: the largest fit holds the components of every smaller one."""

from copy import copy

import numpy as np
from scipy.linalg import pinv
from sklearn import config_context
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import label_binarize

from nestfold.arrays import Array
from nestfold.estimators.elastic_net_logistic import respond
from nestfold.shortcuts.base import Answers
from nestfold.shortcuts.loaded import ForLoadedModule
from nestfold.shortcuts.outcomes import class_codes


class PLSClassifierShortcut(ForLoadedModule):
    name = "partial least squares for classes"
    library = "nestfold.presets.pls_classifier"
    class_names = ("PLSClassifier",)
    varies = frozenset({"n_components"})
    options = "n_components"
    only_reads_members = True
    cost = (0.7, 0.25)

    def solve(self, y: Array) -> Answers:
        (train, test), (classes, codes) = self.fold.floats(), class_codes(y)
        train = train.astype(np.float64, copy=False)
        counts = np.array([member.n_components for member in self.members])
        most = min(counts.max(), *train.shape)
        whole = PLSRegression(most, scale=False).set_output(transform="default")
        whole.fit(train, label_binarize(y, classes=classes))
        scores = []
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for count in counts:
                part = copy(whole)
                weights = whole.x_weights_[:, :count].copy()
                part.x_rotations_ = weights @ pinv(whole.x_loadings_[:, :count].copy().T @ weights)
                model = LinearDiscriminantAnalysis().fit(part.transform(train), codes)
                scores.append(part.transform(test) @ model.coef_.T + model.intercept_)
        outputs = {one: respond(one, np.stack(scores), classes) for one in self.fold.methods}
        impossible = (counts < 1) | (counts > most)
        return self.answers(outputs, (impossible, "more components than rows or features"))
