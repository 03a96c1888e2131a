"""The record of an evaluation, and the schemas of its tables."""

from nestfold.results.record import Info, MetricInfo, Record
from nestfold.results.schema import Schema, Tables

__all__ = ["Info", "MetricInfo", "Record", "Schema", "Tables"]
