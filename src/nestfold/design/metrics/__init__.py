"""Metrics, each computed for many candidates at once from their raw responses."""

from nestfold.design.metrics.base import Direction, Metric, Truth
from nestfold.design.metrics.resolve import metric, resolve_metric

__all__ = ["Direction", "Metric", "Truth", "metric", "resolve_metric"]
