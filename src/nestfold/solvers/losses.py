"""Weighted mean losses. Scores have a row for each output and a column for each sample."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from nestfold.arrays import Array, Floats, Positions


class Curvature(NamedTuple):
    """Sample i's Hessian is diag(diagonal[:, i]) - outer(coupling[:, i], coupling[:, i])."""

    diagonal: Floats
    coupling: Floats | None = None  # only where there are several outputs

    def times(self, change: Floats) -> Floats:
        product = self.diagonal * change
        if self.coupling is not None:
            product -= self.coupling * (self.coupling * change).sum(axis=0)
        return product

    def coupled(self) -> Floats:
        return np.zeros(self.diagonal.shape) if self.coupling is None else self.coupling

    def per_output(self) -> Floats:
        """The Hessians' own diagonals."""
        if self.coupling is None:
            return self.diagonal
        return np.maximum(self.diagonal - self.coupling**2, 0.0)


class Loss(ABC):
    weight: Floats
    outputs = 1
    quadratic = False
    unit = 1.0  # the size of a residual, against which rounding error is judged
    # A Newton step that moves no score further than this lowers the loss, without looking:
    # the curvature of a log loss grows by a factor of e at most.
    trusted_change = 0.5

    @abstractmethod
    def value(self, scores: Floats) -> float: ...

    @abstractmethod
    def derivatives(self, scores: Floats) -> tuple[Floats, Curvature]:
        """The slope and curvature with respect to the scores."""

    @abstractmethod
    def best_constant(self) -> Floats: ...


class SquaredLoss(Loss):
    """Half the squared error."""

    quadratic = True

    def __init__(self, target: Floats, weight: Floats) -> None:
        self.target, self.weight, self.curvature = target[None], weight, Curvature(weight[None])
        self.unit = float(np.sqrt(weight @ target**2))

    def value(self, scores: Floats) -> float:
        return float(self.weight @ (scores - self.target)[0] ** 2) / 2

    def derivatives(self, scores: Floats) -> tuple[Floats, Curvature]:
        return self.curvature.diagonal * (scores - self.target), self.curvature

    def best_constant(self) -> Floats:
        return self.target @ self.weight


class BinomialLoss(Loss):
    trusted_change = 1.0

    def __init__(self, labels: Positions, weight: Floats) -> None:
        self.weight = weight
        self.sign = 1.0 - 2.0 * labels[None]
        self.signed_weight = self.sign * weight

    def value(self, scores: Floats) -> float:
        against = (self.sign * scores)[0]
        return float(self.weight @ (np.maximum(against, 0.0) + np.log1p(np.exp(-abs(against)))))

    def derivatives(self, scores: Floats) -> tuple[Floats, Curvature]:
        wrong = expit(self.sign * scores)
        slope = self.signed_weight * wrong
        return slope, Curvature(abs(slope - slope * wrong))

    def best_constant(self) -> Floats:
        odds = self.weight[self.sign[0] < 0].sum() / self.weight[self.sign[0] > 0].sum()
        return np.array([np.log(odds)])


class MultinomialLoss(Loss):
    def __init__(self, labels: Positions, weight: Floats) -> None:
        self.weight = weight
        self.root, self.outputs = np.sqrt(weight), int(labels.max()) + 1
        self.observed = weight * (labels == np.arange(self.outputs)[:, None])

    def value(self, scores: Floats) -> float:
        shifted = scores - scores.max(axis=0)
        normaliser = np.log(np.exp(shifted).sum(axis=0))
        return float(self.weight @ normaliser - np.vdot(self.observed, shifted))

    def derivatives(self, scores: Floats) -> tuple[Floats, Curvature]:
        probability = np.exp(scores - scores.max(axis=0))
        probability /= probability.sum(axis=0)
        expected = self.weight * probability
        return expected - self.observed, Curvature(expected, self.root * probability)

    def best_constant(self) -> Floats:
        logs: Floats = np.log(self.observed.sum(axis=1))
        return logs - float(logs.mean())


class SquaredHingeLoss(Loss):
    trusted_change = 0.0  # the curvature jumps at the margin

    def __init__(self, positive: Array, weight: Floats) -> None:
        self.weight, self.sign = weight, 2.0 * positive[None] - 1.0

    def value(self, scores: Floats) -> float:
        return float(self.weight @ np.maximum(1.0 - self.sign * scores, 0.0)[0] ** 2)

    def derivatives(self, scores: Floats) -> tuple[Floats, Curvature]:
        curvature = 2.0 * self.weight * (self.sign * scores < 1.0)
        return curvature * (scores - self.sign), Curvature(curvature)

    def best_constant(self) -> Floats:
        return self.sign @ self.weight


def log_loss(labels: Positions, weight: Floats) -> Loss:
    """The loss for labels 0, 1, ..., each of which must carry some weight."""
    loss = BinomialLoss if labels.max() == 1 else MultinomialLoss
    return loss(labels, weight / weight.sum())
