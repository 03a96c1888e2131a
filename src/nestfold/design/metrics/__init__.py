"""Metrics, each computed for many candidates at once from their raw responses."""

from nestfold.design.metrics.base import Direction, Metric, Response, Trait, Truth, signed_gap
from nestfold.design.metrics.resolve import metric, resolve_metric

__all__ = [
    "Direction", "Metric", "Response", "Trait", "Truth", "metric", "resolve_metric", "signed_gap",
]  # fmt: skip
